# A cursor beside a mark.
index: e2e_pinned_commits_cursor
key: [id]
cursor: {column: day}
delete_missing: false
query: SELECT * FROM iceberg.e2e.e2e_pinned_commits_cursor
