CREATE SCHEMA IF NOT EXISTS iceberg.staging;

CREATE TABLE iceberg.staging.products (sku, title, price) AS VALUES ('t1', 'Test shoe', 1);

CREATE TABLE iceberg.staging.stores (id, city) AS VALUES (1, 'Testville');

CREATE SCHEMA IF NOT EXISTS iceberg.prod;

CREATE TABLE iceberg.prod.products (sku, title, price) AS VALUES ('a1', 'Trail shoe', 120), ('a2', 'Road shoe', 95);

CREATE TABLE iceberg.prod.stores (id, city) AS VALUES (1, 'Berlin'), (2, 'Paris');
