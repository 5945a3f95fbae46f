# A row that the server refuses, and a duplicate.
index: e2epinned_rejects
key: [id]
mappings: {properties: {n: {type: long}}}
query: |
  SELECT * FROM (VALUES (1, '1'), (2, 'many'), (3, '3'), (3, '3')) t(id, n)
