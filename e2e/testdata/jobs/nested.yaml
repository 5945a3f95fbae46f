# Nested values are hashed in two ways: whole if Trino's JSON keeps them apart, and else member by member.
index: e2epinned_nested
key: [id]
query: |
  SELECT * FROM (VALUES
    (1, ARRAY[1, NULL, 3], MAP(ARRAY['b', 'a'], ARRAY[1.5E0, NULL]), MAP(ARRAY[10, 9], ARRAY[ARRAY[DATE '2020-07-09'], NULL]),
      CAST(ROW(true, 1.25, 'é', REAL '0.1') AS row(b boolean, n decimal(20,2), s varchar, r real)),
      ARRAY[TIMESTAMP '2024-03-10 02:30:00.125 Asia/Kolkata', NULL], MAP(ARRAY[DATE '2021-01-01', DATE '2020-01-01'], ARRAY[X'01', NULL]),
      ARRAY[CAST(ROW(CAST('ab' AS char(3)), JSON '[1]', ARRAY[TIME '01:02:03']) AS row(c char(3), j json, t array(time(0)))), NULL]),
    (2, ARRAY[], MAP(), MAP(), CAST(ROW(NULL, NULL, NULL, NULL) AS row(b boolean, n decimal(20,2), s varchar, r real)),
      ARRAY[], MAP(), ARRAY[CAST(ROW(NULL, NULL, NULL) AS row(c char(3), j json, t array(time(0))))]),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
  ) t(id, numbers, by_text, by_number, plain_row, instants, by_date, deep)
