# A change log under an alias: the latest row of a key counts, and one of those marks its key as deleted.
index: e2epinned_latest
alias: e2epinned_latest-alias
key: [id]
cursor: {column: seq}
latest_by: seq
deleted_when: op = 'delete'
compare_all_every: 12h
query: |
  SELECT * FROM (VALUES (1, 1, 'insert'), (2, 2, 'insert'), (3, 1, 'update'), (4, 2, 'delete'), (5, 3, 'insert')) t(seq, id, op)
