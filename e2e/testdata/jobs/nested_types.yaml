# Every type inside a row, whose unnamed fields are more than one call of a Trino function takes.
index: e2epinned_nested_types
key: [id]
query: |
  SELECT 1 AS id, ROW(
    true, TINYINT '-128', SMALLINT '32767', INTEGER '-2147483648', BIGINT '9223372036854775807',
    CAST(-0.05 AS decimal(15,2)), CAST(10.5 AS decimal(16,2)),
    CAST(DECIMAL '12345678901234567890.1234' AS decimal(38,6)), REAL '0.1', DOUBLE '0.30000000000000004', 1E21,
    U&'a "b" \\ \000A\0001 <é> \+01F600', CAST('ab' AS char(5)), X'00FF10FB', JSON '{"a":[1,2.5],"b":null}',
    UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59', IPADDRESS '2001:db8::1', DATE '2020-07-09', TIME '01:02:03.456',
    TIME '01:02:03.456+05:30', TIMESTAMP '2024-03-10 02:30:00', TIMESTAMP '2024-03-10 02:30:00.123450',
    TIMESTAMP '2024-01-01 00:00:00.123456789012', TIMESTAMP '2024-06-01 12:00:00.125 Asia/Kolkata',
    INTERVAL '14' MONTH, INTERVAL '26' HOUR, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
    21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48,
    49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75
  ) AS fields
