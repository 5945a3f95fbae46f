query: |
  SELECT p.sku, p.title, p.brand, ST_Point(p.lon, p.lat) AS location, o.offers
  FROM iceberg.shop.products p
  LEFT JOIN (
    SELECT sku, array_agg(CAST(ROW(size, price) AS ROW(size integer, price double)) ORDER BY size, price) AS offers
    FROM iceberg.shop.offers
    GROUP BY sku
  ) o ON o.sku = p.sku
key: [sku]
index: products
id: {template: "{sku}"}
schedule: "*/5 * * * *"

settings:
  analysis:
    analyzer:
      shop_text:
        tokenizer: standard
        filter: [lowercase, asciifolding, porter_stem]
mappings:
  properties:
    title: {type: text, analyzer: shop_text}
    location: {type: geo_point}
    offers: {type: nested}
