# A schedule by the calendar. It holds the job, so this one sets many fields.
name: e2epinned_cron
index: e2epinned_cron
schedule: 30 2 1 jan *
time_zone: Asia/Kolkata
key: id
id: {template: "<{id}>"}
catalog: tpch
schema: tiny
page_by: id
cursor: {column: id, lookback: 5}
delete_missing: true
max_deletes: 25%
max_rejected: 0
mappings: {properties: {v: {type: text}}}
settings: {number_of_shards: 1}
page_rows: 1000
max_scans: 2
pages_at_once: 2
docs_per_second: 1000
max_attempts: 3
query_timeout: 10m
query: |
  SELECT id, 'row ' || CAST(id AS varchar) AS v FROM UNNEST(sequence(1, 3)) t(id)
