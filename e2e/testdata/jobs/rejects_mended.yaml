# The job rejects, with its rows put right.
name: rejects
index: e2epinned_rejects
key: [id]
mappings: {properties: {n: {type: long}}}
query: |
  SELECT * FROM (VALUES (1, '1'), (2, '2'), (3, '3')) t(id, n)
