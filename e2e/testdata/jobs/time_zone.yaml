# Timestamps with no zone: in summer, in the hour that is skipped, and in the hour that comes twice.
index: e2epinned_time_zone
key: [id]
time_zone: America/New_York
query: |
  SELECT id, at, ARRAY[at] AS inside, CAST(at AS date) AS day FROM (VALUES
    (1, TIMESTAMP '2024-07-01 12:00:00.120'), (2, TIMESTAMP '2024-03-10 02:30:00.000'), (3, TIMESTAMP '2024-11-03 01:30:00.000'), (4, NULL)
  ) t(id, at)
