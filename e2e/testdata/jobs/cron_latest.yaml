# A schedule whose job sets the fields that cron does not.
name: e2epinned_cron_latest
index: e2epinned_cron_latest
alias: e2epinned_cron_latest-alias
schedule: 30 2 1 jan *
key: [id]
latest_by: seq
deleted_when: op = 'delete'
compare_all_every: never
delete_missing: false
query: |
  SELECT * FROM (VALUES (1, 1, 'insert'), (2, 1, 'update'), (3, 2, 'delete')) t(seq, id, op)
