# TPC-H's orders, which the local stack's Trino generates. `make demo` runs this job.
query: SELECT * FROM tpch.tiny.orders
key: [orderkey]
index: orders

schedule: "* * * * *"
delete_missing: true
mappings:
  properties:
    comment: {type: text}
