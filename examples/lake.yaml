# The second job of `make demo`. With page_by, a run reads only the months that commits have touched.
query: SELECT * FROM iceberg.demo.orders
key: [orderkey]
index: lake
page_by: orderdate
schedule: "* * * * *"
