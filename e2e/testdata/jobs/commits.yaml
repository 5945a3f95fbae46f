# A mark and a witness, by which a run follows the commits of an Iceberg table.
index: e2e_pinned_commits
key: [id]
page_by: day
delete_missing: true
max_deletes: 1
query: SELECT * FROM iceberg.e2e.e2e_pinned_commits
