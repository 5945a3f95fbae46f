# The other key types. The time zone must stay out of the ids and the key hashes.
index: e2epinned_other_keys
time_zone: Asia/Kolkata
key: [
  a_boolean, a_decimal_15, a_decimal_38, a_real, a_double, a_char, a_varbinary, a_json, a_ipaddress, a_time,
  a_zoned_time, a_timestamp, a_zoned, a_months, a_days, a_array, a_row, a_map]
query: |
  SELECT
    IF(filled, true) AS a_boolean,
    IF(filled, CAST(-0.05 AS decimal(15,2))) AS a_decimal_15,
    IF(filled, CAST(DECIMAL '12345678901234567890.1234' AS decimal(38,6))) AS a_decimal_38,
    IF(filled, REAL '0.1') AS a_real,
    IF(filled, DOUBLE '0.30000000000000004') AS a_double,
    IF(filled, CAST('ab' AS char(5))) AS a_char,
    IF(filled, X'00FF10FB') AS a_varbinary,
    IF(filled, JSON '{"a":[1,2.5],"b":null}') AS a_json,
    IF(filled, IPADDRESS '2001:db8::1') AS a_ipaddress,
    IF(filled, TIME '01:02:03.456') AS a_time,
    IF(filled, TIME '01:02:03.456+05:30') AS a_zoned_time,
    IF(filled, TIMESTAMP '2024-03-10 02:30:00.123450') AS a_timestamp,
    IF(filled, TIMESTAMP '2024-06-01 12:00:00.125 Asia/Kolkata') AS a_zoned,
    IF(filled, INTERVAL '14' MONTH) AS a_months,
    IF(filled, INTERVAL '26' HOUR) AS a_days,
    IF(filled, ARRAY['a', NULL]) AS a_array,
    IF(filled, ROW(1, TIME '01:02:03')) AS a_row,
    IF(filled, MAP(ARRAY['b', 'a'], ARRAY[1, 2])) AS a_map
  FROM (VALUES true, false) t(filled)
