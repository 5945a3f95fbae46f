# A job whose second rebuild stopped after its first page.
index: e2epinned_unfinished
key: [id]
mappings: {properties: {v: {type: text}}}
settings: {refresh_interval: 7s, number_of_replicas: 0}
page_rows: 6
pages_at_once: 1
max_attempts: 1
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 12)) t(id)
