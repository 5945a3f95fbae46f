# The job of `make demo`, which also creates the tables.
query: SELECT * FROM iceberg.demo.orders JOIN iceberg.demo.customers USING (custkey)
key: [orderkey]
index: orders
