# Each gateway reports the same gauges, so they are taken with max. Thresholds are starting points.
groups:
  - name: convoke
    rules:
      - alert: ConvokeNotScraped
        expr: absent(convoke_redis_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No gateway is reporting, so the alerts on queues cannot fire.

      - alert: ConvokeRedisDown
        expr: max by (job) (convoke_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No gateway reaches Redis.

      - alert: ConvokeRedisNearlyFull
        expr: max by (job) (convoke_redis_memory_ratio) > 0.75
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of maxmemory.

      - alert: ConvokeServiceDown
        expr: max by (job, queue) (convoke_replicas) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.queue }} is running.

      - alert: ConvokeQueueDeep
        expr: max by (job, queue, kind) (convoke_queue_depth) > 500
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} {{ $labels.kind }} wait for {{ $labels.queue }}. Add replicas.'

      - alert: ConvokeWorkStuck
        # One git command may hold its event for ten minutes.
        expr: >-
          max by (job, queue, kind) (convoke_queue_oldest_seconds{kind="turns"}) > 300
          or max by (job, queue, kind) (convoke_queue_oldest_seconds{kind="events"}) > 900
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The oldest of the {{ $labels.kind }} for {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.

      - alert: ConvokeEventsSetAside
        expr: max by (job) (convoke_set_aside_entries) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} events could not be handled. GET /v1/set-aside says why.'

      - alert: ConvokeBackupFailed
        expr: max by (job) (convoke_backup_failed) == 1
        labels: { severity: critical }
        annotations:
          summary: The last backup failed or was cut off. `convoke doctor` says why.

      - alert: ConvokeBackupStale
        expr: time() - (max by (job) (convoke_backup_success_timestamp_seconds) > 0) > 26 * 3600
        labels: { severity: critical }
        annotations:
          summary: No backup has succeeded for {{ $value | humanizeDuration }}.

      - alert: ConvokeNeverBackedUp
        expr: max by (job) (convoke_backup_success_timestamp_seconds) == 0
        for: 26h
        labels: { severity: warning }
        annotations:
          summary: No backup of this installation has ever succeeded.

      - alert: ConvokeModelSlow
        expr: >-
          histogram_quantile(0.95,
          sum by (job, name, le) (rate(convoke_step_duration_seconds_bucket{kind="model"}[10m]))) > 90
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One call in twenty to {{ $labels.name }} takes over 90 s.

      - alert: ConvokeModelFailing
        expr: >-
          sum by (job, name) (rate(convoke_step_failures_total{kind="model"}[10m]))
          / sum by (job, name) (rate(convoke_step_duration_seconds_count{kind="model"}[10m])) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of calls to {{ $labels.name }} fail.'

      - alert: ConvokeTokensHigh
        expr: sum by (job) (increase(convoke_tokens_total{kind=~"input|output"}[1h])) > 50e6
        labels: { severity: warning }
        annotations:
          summary: Models used {{ $value | humanize }} tokens in the last hour.

      - alert: ConvokeCostHigh
        expr: sum by (job) (increase(convoke_cost_usd_total[1h])) > 50
        labels: { severity: warning }
        annotations:
          summary: Models cost ${{ $value | humanize }} in the last hour.

      - alert: ConvokeApprovalWaiting
        expr: max by (job) (convoke_approvals_oldest_seconds) > 4 * 3600
        labels: { severity: info }
        annotations:
          summary: An approval has waited {{ $value | humanizeDuration }}. `convoke approvals show` lists them.
