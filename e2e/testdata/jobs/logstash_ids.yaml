# Every field of a Logstash id but concatenate_all_fields.
index: e2epinned_logstash_ids
key: [slug, Chain, on_date, at, ratio]
id:
  logstash:
    method: SHA256
    source: [protocol, label, at, ratio, gone]
    concatenate_sources: true
    base64encode: true
    key_env: TRINO2ES_SECRET_PINNED
    target: "[event][hash]"
    document_id: "%{Chain}-%{[event][hash]}"
    columns: {protocol: slug, gone: ""}
    add_field: {label: "%{Chain}:%{on_date}"}
    jvm_time_zone: Asia/Shanghai
    jdbc_default_timezone: Europe/Berlin
    version: 7.17
    jdk: 21
    lowercase_column_names: false
query: |
  SELECT * FROM (VALUES
    ('aave', 'Ethereum', DATE '2022-02-01', TIMESTAMP '2022-02-01 08:30:15.123456', 2E23),
    ('é', NULL, DATE '1988-07-01', TIMESTAMP '2022-07-01 00:00:00.000000', 1E0)
  ) t(slug, "Chain", on_date, at, ratio)
