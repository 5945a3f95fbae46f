SELECT sku, title, price
FROM ${env}.products
