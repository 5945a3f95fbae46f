# A job that deletes, and so shares its index with no other.
index: e2epinned_delete_missing
key: [id]
delete_missing: true
max_deletes: 1
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 5)) t(id)
