# A job with no options, whose index holds a document for a row that is gone.
index: e2epinned_gone
key: [id]
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id) WHERE id <> 2
