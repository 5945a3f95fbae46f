# Pages that are ranges of a column, and one of its NULLs.
index: e2epinned_page_by
key: [id]
page_by: day
page_rows: 4
query: |
  SELECT id, IF(id < 9, date_add('day', id, DATE '2024-02-25')) AS day FROM UNNEST(sequence(1, 9)) t(id)
