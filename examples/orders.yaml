# The first job of `make demo`, which also creates the table.
query: SELECT * FROM iceberg.demo.orders
key: [orderkey]
index: orders
