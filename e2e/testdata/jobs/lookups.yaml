# Every field of a lookup, with entries that are there, empty, deleted and absent.
index: e2epinned_lookups
key: [id]
lookups:
  - {topic: owners, column: Owner, into: address}
  - {topic: products, column: id, into: product, format: json, kafka: catalogue}
  - {topic: owners, column: day, into: note, format: string}
  - {topic: owners, column: code, into: label}
query: |
  SELECT * FROM (VALUES
    (1, 'ann', DATE '2020-07-09', X'0001'), (2, 'bob', NULL, X'FF'), (3, 'cy', DATE '2020-07-10', NULL), (NULL, NULL, NULL, NULL)
  ) t(id, owner, day, code)
