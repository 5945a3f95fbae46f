query: SELECT sku, title, description, price FROM iceberg.shop.catalog
key: [sku]
index: catalog
id: {template: "{sku}"}
schedule: "*/5 * * * *"
embeddings:
  - from: [title, description]
    into: vector
    model: sentence-transformers/all-MiniLM-L6-v2
mappings:
  properties:
    title: {type: text}
    description: {type: text}
