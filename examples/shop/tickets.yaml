query: SELECT id, lower(tenant) AS tenant, subject FROM iceberg.shop.tickets
key: [tenant, id]
index: "tickets-{tenant}"
alias: tickets
max_indices: 100
id: {template: "{tenant}-{id}"}
schedule: "* * * * *"
mappings:
  properties:
    subject: {type: text}
