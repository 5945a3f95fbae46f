# Lookups in a view that is on disk already.
index: e2epinned_table
key: [id]
lookups:
  - {topic: stored, column: owner, into: address}
query: |
  SELECT * FROM (VALUES (1, 'ann'), (2, 'bob'), (3, 'cy'), (4, 'dee'), (5, 'eve')) t(id, owner)
