# A backfill of a few more than 250 pages, after which a run continues as new. The last ones share a range.
index: e2epinned_running
key: [id]
page_by: part
page_rows: 1
max_scans: 2
cursor: {column: id}
delete_missing: true
query: |
  SELECT id, least(id, 253) AS part,
    IF(id > 250, CAST(MAP(ARRAY['k'], ARRAY[ARRAY[ROW(1.25)]]) AS map(varchar, array(row(n decimal(5,2)))))) AS m
  FROM UNNEST(sequence(1, 260)) t(id)
