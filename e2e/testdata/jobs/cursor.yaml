# A cursor on a timestamp with a zone.
index: e2epinned_cursor
key: [id]
cursor: {column: at, lookback: 90m}
query: |
  SELECT id, date_add('hour', id, TIMESTAMP '2024-03-10 12:00:00.000001 +02:00') AS at FROM UNNEST(sequence(1, 5)) t(id)
