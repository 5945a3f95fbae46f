# Two Logstash pipelines over the local stack's TPC-H tables. To turn them into jobs:
#   trino2es import logstash examples/logstash/pipelines.yml --out jobs
- pipeline.id: daily-sales
  path.config: pipelines/daily-sales.conf
- pipeline.id: parties
  path.config: pipelines/parties.conf
