# A job whose index is an alias, after two rebuilds.
index: e2epinned_rebuilt
key: [id]
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id)
