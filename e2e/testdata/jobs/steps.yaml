# Documents that an ingest pipeline has changed.
index: e2e_pinned_steps
key: [id]
pipeline: e2e_pinned_steps
query: |
  SELECT * FROM (VALUES (1, 'a'), (2, NULL)) t(id, v)
