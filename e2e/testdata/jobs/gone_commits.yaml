# A mark that is past the commit which deleted a row, in an index that still has the row's document.
index: e2e_pinned_gone_commits
key: [id]
page_by: day
query: SELECT * FROM iceberg.e2e.e2e_pinned_gone_commits
