query: SELECT * FROM iceberg.shop.customer_totals
key: custkey
index: customer-totals
