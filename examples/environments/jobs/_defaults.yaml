vars:
  env: staging
  replicas: 0
catalog: iceberg
schedule: "@every 5m"
settings:
  number_of_replicas: ${replicas}
