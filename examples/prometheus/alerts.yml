# Example alerts. They suit jobs that run at least every half hour; see docs/guides/monitoring.md.
# Any worker may end a job's run, and forgets it on restart, hence max_over_time and max by.
groups:
  - name: trino2es
    rules:
      - record: job_name:trino2es_last_success_timestamp_seconds:max
        expr: max by (job_name) (max_over_time(trino2es_last_success_timestamp_seconds[1d]))

      # The latest report counts, not the greatest, as a rollback takes as_of back. It is 0 while it is unknown.
      - record: job_name:trino2es_as_of_timestamp_seconds:latest
        expr: |
          max by (job_name) (
            last_over_time(trino2es_as_of_timestamp_seconds[1d])
            and last_over_time(trino2es_as_of_reported_timestamp_seconds[1d])
              == on (job_name) group_left max by (job_name) (last_over_time(trino2es_as_of_reported_timestamp_seconds[1d]))
          )

      - alert: Trino2esIndexLagging
        # A job with a cursor is known to be right only as of its daily full comparison, so it is allowed 26 hours.
        expr: |
          time() - job_name:trino2es_as_of_timestamp_seconds:latest > 26 * 3600
          or (
            time() - job_name:trino2es_as_of_timestamp_seconds:latest > 45 * 60
            unless on (job_name) last_over_time(trino2es_last_run_compared_info{compared="cursor"}[1d])
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The index of {{ $labels.job_name }} is not known to be up to date"
          description: "Run: trino2es status '{{ $labels.job_name }}'"

      - alert: Trino2esJobStale
        expr: time() - job_name:trino2es_last_success_timestamp_seconds:max > 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded for over an hour"
          description: "Run: trino2es status '{{ $labels.job_name }}'"

      - alert: Trino2esJobFailing
        # "unless" keeps the jobs that have never succeeded.
        expr: |
          max by (job_name) (max_over_time(trino2es_last_failure_timestamp_seconds[1d]))
          unless
          max by (job_name) (max_over_time(trino2es_last_failure_timestamp_seconds[1d]))
            <= job_name:trino2es_last_success_timestamp_seconds:max
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The last run of {{ $labels.job_name }} failed"
          description: "Run: trino2es status '{{ $labels.job_name }}'"

      - alert: Trino2esRowsRejected
        # Only the worker that ended the job's latest run knows the present count.
        expr: |
          max by (job_name) (
            trino2es_last_run_rejected_rows
            and trino2es_last_success_timestamp_seconds
              == on (job_name) group_left job_name:trino2es_last_success_timestamp_seconds:max
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} rows of {{ $labels.job_name }} are not in its index"
          description: "Run: trino2es rejects list '{{ $labels.job_name }}'"

      - alert: Trino2esIndexFlawed
        expr: |
          max by (job_name) (
            trino2es_last_run_flaws
            and trino2es_last_success_timestamp_seconds
              == on (job_name) group_left job_name:trino2es_last_success_timestamp_seconds:max
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The index of {{ $labels.job_name }} differs from its query"
          description: "Run: trino2es status '{{ $labels.job_name }}'"

      - alert: Trino2esBulkSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(trino2es_bulk_duration_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Elasticsearch takes over 10 seconds to answer bulk requests
          description: Look at the cluster's load, or lower pages_at_once or docs_per_second.

      - alert: Trino2esNoWorker
        expr: absent(trino2es_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No trino2es worker is being scraped
          description: Runs wait in Temporal until a worker is back.
