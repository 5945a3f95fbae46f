# A cursor that has passed a row which is gone.
index: e2epinned_gone_cursor
key: [id]
cursor: {column: id}
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id) WHERE id <> 2
