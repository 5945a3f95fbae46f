# A schedule at an interval.
name: e2epinned_interval
index: e2epinned_interval
schedule: '@every 1000d'
key: [id]
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id)
