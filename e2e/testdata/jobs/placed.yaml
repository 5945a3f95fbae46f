# A refused row whose dead letter says in which range of page_by it is.
index: e2epinned_placed
key: [id]
page_by: day
mappings: {properties: {n: {type: long}}}
query: |
  SELECT * FROM (VALUES (1, DATE '2024-01-01', '1'), (2, DATE '2024-02-01', 'many'), (3, NULL, 'few')) t(id, day, n)
