# For `promtool test rules`. Two gateways report each gauge.
rule_files: [../../deploy/helm/convoke/files/alerts.yml]
tests:
  - name: a healthy installation, with a long git command, raises nothing
    interval: 1m
    input_series:
      - { series: 'convoke_redis_up{job="c",instance="a"}', values: 1x60 }
      - { series: 'convoke_redis_up{job="c",instance="b"}', values: 0x60 }
      - { series: 'convoke_redis_memory_ratio{job="c"}', values: 0.5x60 }
      - { series: 'convoke_replicas{job="c",queue="manager"}', values: 1 0 1x58 }
      - { series: 'convoke_queue_depth{job="c",instance="a",queue="manager",kind="turns"}', values: 300x60 }
      - { series: 'convoke_queue_depth{job="c",instance="b",queue="manager",kind="turns"}', values: 300x60 }
      - {
          series: 'convoke_queue_oldest_seconds{job="c",queue="worker-runner",kind="events"}',
          values: 600x60,
        }
      - { series: 'convoke_set_aside_entries{job="c"}', values: 0x60 }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="90"}',
          values: 0+99x60,
        }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="180"}',
          values: 0+100x60,
        }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="+Inf"}',
          values: 0+100x60,
        }
      - { series: 'convoke_step_duration_seconds_count{job="c",kind="model",name="m"}', values: 0+100x60 }
      - { series: 'convoke_step_failures_total{job="c",kind="model",name="m"}', values: 0+5x60 }
      - { series: 'convoke_tokens_total{job="c",kind="input"}', values: 0+600000x60 }
      - { series: 'convoke_tokens_total{job="c",kind="cached"}', values: 0+500000x60 }
      - { series: 'convoke_cost_usd_total{job="c"}', values: 0+0.5x60 }
      - { series: 'convoke_approvals_oldest_seconds{job="c"}', values: 0+60x60 }
      - { series: 'convoke_backup_failed{job="c"}', values: 0x60 }
      - { series: 'convoke_backup_success_timestamp_seconds{job="c"}', values: 0x30 1800x30 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: [] }

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'convoke_redis_up{job="c"}', values: 0x30 }
      - { series: 'convoke_redis_memory_ratio{job="c"}', values: 0.8x60 }
      - { series: 'convoke_replicas{job="c",queue="manager"}', values: 0x60 }
      - { series: 'convoke_queue_depth{job="c",queue="manager",kind="turns"}', values: 600x60 }
      - { series: 'convoke_queue_oldest_seconds{job="c",queue="manager",kind="turns"}', values: 600x60 }
      - { series: 'convoke_queue_oldest_seconds{job="c",queue="manager",kind="events"}', values: 0+60x60 }
      - { series: 'convoke_set_aside_entries{job="c"}', values: 1x60 }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="90"}',
          values: 0+80x60,
        }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="180"}',
          values: 0+100x60,
        }
      - {
          series: 'convoke_step_duration_seconds_bucket{job="c",kind="model",name="m",le="+Inf"}',
          values: 0+100x60,
        }
      - { series: 'convoke_step_duration_seconds_count{job="c",kind="model",name="m"}', values: 0+100x60 }
      - { series: 'convoke_step_failures_total{job="c",kind="model",name="m"}', values: 0+30x60 }
      - { series: 'convoke_tokens_total{job="c",kind="input"}', values: 0+1000000x60 }
      - { series: 'convoke_cost_usd_total{job="c"}', values: 0+1x60 }
      - { series: 'convoke_approvals_oldest_seconds{job="c"}', values: 14000+60x60 }
    promql_expr_test:
      - expr: count by (alertname) (max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ConvokeNotScraped"}', value: 1 }
          - { labels: '{alertname="ConvokeRedisDown"}', value: 1 }
          - { labels: '{alertname="ConvokeRedisNearlyFull"}', value: 1 }
          - { labels: '{alertname="ConvokeServiceDown"}', value: 1 }
          - { labels: '{alertname="ConvokeQueueDeep"}', value: 1 }
          - { labels: '{alertname="ConvokeWorkStuck"}', value: 2 }
          - { labels: '{alertname="ConvokeEventsSetAside"}', value: 1 }
          - { labels: '{alertname="ConvokeModelSlow"}', value: 1 }
          - { labels: '{alertname="ConvokeModelFailing"}', value: 1 }
          - { labels: '{alertname="ConvokeTokensHigh"}', value: 1 }
          - { labels: '{alertname="ConvokeCostHigh"}', value: 1 }
          - { labels: '{alertname="ConvokeApprovalWaiting"}', value: 1 }

  - name: a backup that fails, backups that stop and an installation with none each raise an alert
    interval: 1m
    input_series:
      - { series: 'convoke_redis_up{job="daily"}', values: 1x1700 }
      - { series: 'convoke_backup_success_timestamp_seconds{job="daily"}', values: 60x1440 86460x260 }
      - { series: 'convoke_backup_success_timestamp_seconds{job="stopped"}', values: 60x1700 }
      - { series: 'convoke_backup_success_timestamp_seconds{job="never"}', values: 0x1700 }
      - { series: 'convoke_backup_failed{job="failing"}', values: 0x60 1x1640 }
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - { labels: '{alertname="ConvokeBackupFailed",job="failing"}', value: 1 }
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 27h
        exp_samples:
          - { labels: '{alertname="ConvokeBackupFailed",job="failing"}', value: 1 }
          - { labels: '{alertname="ConvokeBackupStale",job="stopped"}', value: 1 }
          - { labels: '{alertname="ConvokeNeverBackedUp",job="never"}', value: 1 }
