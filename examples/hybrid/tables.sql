CREATE SCHEMA IF NOT EXISTS iceberg.shop;

CREATE TABLE iceberg.shop.catalog (sku, title, description, price) AS VALUES
  ('k1', 'Electric kettle', 'Boils a litre of water in three minutes.', 34.90),
  ('u1', 'Folding umbrella', 'Windproof canopy that opens at one touch.', 19.50),
  ('h1', 'Wireless headphones', 'Over-ear, with active noise cancelling.', 129.00),
  ('t1', 'Dome tent', 'Sleeps two campers, pitched in five minutes.', 89.00),
  ('r1', 'Trail running shoes', 'Cushioned soles with deep lugs.', 79.00),
  ('l1', 'Leather leash', 'Two metres long, with a brass clip that fits any collar.', 24.00),
  ('b1', 'Fjällsko XR-7', 'Rechargeable lamp that mounts on bicycle handlebars.', 42.00);
