# The other job that writes the shared index.
index: e2epinned_shared
key: [id]
cursor: {column: day}
query: |
  SELECT id, date_add('day', id, DATE '2024-02-25') AS day FROM UNNEST(sequence(4, 6)) t(id)
