# The key types that are hashed as text, in another order and letter case than the query's.
index: e2epinned_text_keys
key: [DAY, text, n, token, small]
query: |
  SELECT * FROM (VALUES
    (BIGINT '-9007199254740993', 'é|b', DATE '2020-07-09', UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59', TINYINT '1'),
    (0, '', NULL, NULL, NULL),
    (NULL, NULL, NULL, NULL, NULL)
  ) t(n, "Text", day, token, small)
