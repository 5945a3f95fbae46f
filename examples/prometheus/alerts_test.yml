# promtool test rules examples/prometheus/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a job is stale by its newest success on any worker, even one that is gone
    interval: 1m
    input_series:
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="fresh",instance="a"}', values: 0x90}
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="fresh",instance="b"}', values: 0+60x90}
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="a"}', values: 0x5 stale}
    alert_rule_test:
      - {eval_time: 50m, alertname: Trino2esJobStale}
      - eval_time: 70m
        alertname: Trino2esJobStale
        exp_alerts:
          - exp_labels: {job_name: orders, severity: critical}
            exp_annotations:
              summary: orders has not succeeded for over an hour
              description: "Run: trino2es status 'orders'"

  - name: an index lags by the latest report on any worker, even one that is gone
    interval: 1m
    input_series:
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="fresh",instance="a"}', values: 0x90}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="fresh",instance="a"}', values: 0x90}
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="fresh",instance="b"}', values: 0+60x90}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="fresh",instance="b"}', values: 1+60x90}
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="wrong",instance="a"}', values: 600x90}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="wrong",instance="a"}', values: 1+60x90}
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="abandoned",instance="a"}', values: 600x15 stale}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="abandoned",instance="a"}', values: 601x15 stale}
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="undone",instance="a"}', values: 0+60x54 3240x35}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="undone",instance="a"}', values: 1+60x54 3241x35}
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="undone",instance="b"}', values: _x55 60x35}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="undone",instance="b"}', values: _x55 3300x35}
    alert_rule_test:
      - {eval_time: 54m, alertname: Trino2esIndexLagging}
      - eval_time: 65m
        alertname: Trino2esIndexLagging
        exp_alerts:
          - exp_labels: {job_name: abandoned, severity: critical}
            exp_annotations:
              summary: The index of abandoned is not known to be up to date
              description: "Run: trino2es status 'abandoned'"
          - exp_labels: {job_name: undone, severity: critical}
            exp_annotations:
              summary: The index of undone is not known to be up to date
              description: "Run: trino2es status 'undone'"
          - exp_labels: {job_name: wrong, severity: critical}
            exp_annotations:
              summary: The index of wrong is not known to be up to date
              description: "Run: trino2es status 'wrong'"

  - name: a job lags that has been wrong since its worker started
    interval: 1m
    input_series:
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="orders",instance="a"}', values: _x60 0x10}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="orders",instance="a"}', values: _x60 0x10}
    alert_rule_test:
      - {eval_time: 62m, alertname: Trino2esIndexLagging}
      - eval_time: 67m
        alertname: Trino2esIndexLagging
        exp_alerts:
          - exp_labels: {job_name: orders, severity: critical}
            exp_annotations:
              summary: The index of orders is not known to be up to date
              description: "Run: trino2es status 'orders'"

  - name: a job with a cursor lags once it has missed its full comparison
    interval: 1h
    input_series:
      - {series: 'trino2es_as_of_timestamp_seconds{job_name="orders"}', values: 60x27}
      - {series: 'trino2es_as_of_reported_timestamp_seconds{job_name="orders"}', values: 1+3600x27}
      - {series: 'trino2es_last_run_compared_info{job_name="orders",compared="cursor"}', values: 1x27}
    alert_rule_test:
      - {eval_time: 25h, alertname: Trino2esIndexLagging}
      - eval_time: 27h
        alertname: Trino2esIndexLagging
        exp_alerts:
          - exp_labels: {job_name: orders, severity: critical}
            exp_annotations:
              summary: The index of orders is not known to be up to date
              description: "Run: trino2es status 'orders'"

  - name: a job fails until it next succeeds
    interval: 1m
    input_series:
      - {series: 'trino2es_last_failure_timestamp_seconds{job_name="orders",instance="a"}', values: 10x30}
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="b"}', values: _x20 1200x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: Trino2esJobFailing
        exp_alerts:
          - exp_labels: {job_name: orders, severity: warning}
            exp_annotations:
              summary: The last run of orders failed
              description: "Run: trino2es status 'orders'"
      - {eval_time: 25m, alertname: Trino2esJobFailing}

  - name: rejected rows are those of the latest run
    interval: 1m
    input_series:
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="a"}', values: 10x30}
      - {series: 'trino2es_last_run_rejected_rows{job_name="orders",instance="a"}', values: 7x30}
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="b"}', values: _x20 1200x10}
      - {series: 'trino2es_last_run_rejected_rows{job_name="orders",instance="b"}', values: _x20 0x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: Trino2esRowsRejected
        exp_alerts:
          - exp_labels: {job_name: orders, severity: warning}
            exp_annotations:
              summary: 7 rows of orders are not in its index
              description: "Run: trino2es rejects list 'orders'"
      - {eval_time: 25m, alertname: Trino2esRowsRejected}

  - name: flaws are those of the latest run
    interval: 1m
    input_series:
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="a"}', values: 10x30}
      - {series: 'trino2es_last_run_flaws{job_name="orders",instance="a"}', values: 1x30}
      - {series: 'trino2es_last_success_timestamp_seconds{job_name="orders",instance="b"}', values: _x20 1200x10}
      - {series: 'trino2es_last_run_flaws{job_name="orders",instance="b"}', values: _x20 0x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: Trino2esIndexFlawed
        exp_alerts:
          - exp_labels: {job_name: orders, severity: warning}
            exp_annotations:
              summary: The index of orders differs from its query
              description: "Run: trino2es status 'orders'"
      - {eval_time: 25m, alertname: Trino2esIndexFlawed}

  - name: slow bulk requests, and then no worker
    interval: 1m
    input_series:
      - {series: 'trino2es_bulk_duration_seconds_bucket{job_name="orders",le="10.24"}', values: 0+1x30}
      - {series: 'trino2es_bulk_duration_seconds_bucket{job_name="orders",le="20.48"}', values: 0+9x30}
      - {series: 'trino2es_bulk_duration_seconds_bucket{job_name="orders",le="+Inf"}', values: 0+9x30}
      - {series: 'trino2es_build_info{version="v1"}', values: 1x30 stale}
    alert_rule_test:
      - eval_time: 25m
        alertname: Trino2esBulkSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Elasticsearch takes over 10 seconds to answer bulk requests
              description: Look at the cluster's load, or lower pages_at_once or docs_per_second.
      - {eval_time: 25m, alertname: Trino2esNoWorker}
      - eval_time: 40m
        alertname: Trino2esNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No trino2es worker is being scraped
              description: Runs wait in Temporal until a worker is back.
