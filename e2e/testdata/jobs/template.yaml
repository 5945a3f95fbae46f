# Ids from a template. The salt holds its characters unescaped.
index: e2epinned_template
key: [chain, day, price, at]
id: {template: "{{<é&>}}{Chain}-{day}-{price}-{at}"}
query: |
  SELECT * FROM (VALUES
    ('é/x', DATE '2020-07-09', 1.50, TIMESTAMP '2024-03-10 02:30:00.120'), ('', DATE '1999-12-31', 0.00, TIMESTAMP '2024-01-01 00:00:00.000')
  ) t(chain, day, price, at)
