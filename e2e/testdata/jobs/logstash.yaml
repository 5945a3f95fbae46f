# An imported pipeline: no key, 32-bit ids of all fields, and Logstash's shape with nothing set.
index: e2epinned_logstash
id:
  logstash: {method: MURMUR3, concatenate_all_fields: true, jvm_time_zone: Asia/Shanghai}
logstash: {}
query: |
  SELECT * FROM (VALUES ('aave', DATE '2022-02-01', 1E0, 1.50), ('é', DATE '2022-03-18', 0.5E0, NULL)) t("Slug", on_date, ratio, fee)
