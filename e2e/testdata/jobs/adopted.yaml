# A job on an index that someone else created, and which maps only some of its columns.
index: e2epinned_adopted
key: [id]
id: {template: '{id}'}
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id)
