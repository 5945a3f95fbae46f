# Documents that pass an ingest pipeline.
index: e2epinned_pipeline
key: [id]
pipeline: trino2es-e2e-pinned
query: |
  SELECT * FROM (VALUES (1, 'a'), (2, NULL)) t(id, v)
