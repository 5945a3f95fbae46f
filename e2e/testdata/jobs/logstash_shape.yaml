# Every field of Logstash's shape.
index: e2epinned_logstash_shape
key: [id]
logstash:
  remove_field: ["@timestamp", hidden]
  rename: {slug: protocol, at: seen_at}
  json: [parsed]
  id_field: "[event][hash]"
  jvm_time_zone: Asia/Shanghai
  jdbc_default_timezone: Europe/Berlin
  version: 8.3.2
  jdk: 21
  lowercase_column_names: false
query: |
  SELECT * FROM (VALUES
    (1, 'aave', 'x', DATE '2022-02-01', TIMESTAMP '2022-02-01 08:30:15', TIME '01:02:03.456', 2E23, CAST('a' AS char(3)), JSON '{"a":1}', JSON '[1]'),
    (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
  ) t(id, slug, hidden, "Day", at, clock, ratio, padded, parsed, quoted)
