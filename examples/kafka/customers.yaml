# Gives each customer the account manager that a Kafka topic names for the customer's nation.
#
#   trino2es table put account-managers 7 "Sales desk, Berlin"
#   trino2es run examples/kafka/customers.yaml --with-worker
#
# Put another value, or delete the key, and run again: only that nation's customers are rewritten.
query: SELECT custkey, name, nationkey, mktsegment FROM tpch.tiny.customer
key: [custkey]
index: tpch_customers
lookups:
  - topic: account-managers
    column: nationkey
    into: account_manager
