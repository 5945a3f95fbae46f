# One of two jobs that write one index, each with a cursor of its own.
index: e2epinned_shared
key: [id]
cursor: {column: id}
query: |
  SELECT id, DATE '2024-01-01' AS day FROM UNNEST(sequence(1, 3)) t(id)
