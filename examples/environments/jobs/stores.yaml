name: ${env}-stores
query: SELECT id, city FROM ${env}.stores
key: id
index: ${env}-stores
schedule: "@daily"
