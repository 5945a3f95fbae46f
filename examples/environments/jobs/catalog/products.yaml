name: ${env}-products
query_file: products.sql
key: sku
index: ${env}-products
