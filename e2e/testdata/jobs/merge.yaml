# Merged documents, in which a lookup that finds nothing writes null.
index: e2epinned_merge
key: [id]
merge: true
lookups:
  - {topic: owners, column: owner, into: address}
query: |
  SELECT * FROM (VALUES (1, 'ann'), (2, 'bob'), (3, NULL)) t(id, owner)
