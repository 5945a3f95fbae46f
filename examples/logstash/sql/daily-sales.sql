SELECT orderdate, orderpriority, count(*) AS orders, sum(CAST(totalprice AS decimal(12, 2))) AS total
FROM orders
WHERE orderdate >= DATE '1998-01-01'
GROUP BY orderdate, orderpriority
