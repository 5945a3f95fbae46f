# A job with no options.
index: e2epinned_plain
key: [id]
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 5)) t(id)
