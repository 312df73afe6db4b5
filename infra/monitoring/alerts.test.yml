# For `promtool test rules`. Each case says that nothing fires yet, and later exactly what does. A value lasts a minute.
rule_files: [alerts.yml]
tests:
  - name: a ledger that stays down, and one that only restarts
    interval: 1m
    input_series:
      - {series: 'up{job="hourbook",instance="a"}', values: 1 0x10}
      - {series: 'up{job="hourbook",instance="b"}', values: 1 0x2 1x8}
      - {series: 'up{job="node"}', values: 0x11}
    promql_expr_test:
      - {eval_time: 5m, expr: &firing 'sum without (alertstate) (ALERTS{alertstate="firing"})'}
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookDown",severity="critical",job="hourbook",instance="a"}', value: 1}

  - name: a scrape job of another name
    interval: 1m
    input_series:
      - {series: 'up{job="bank"}', values: 1x10}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookMissing",severity="warning",job="hourbook"}', value: 1}

  - name: two restarts are an upgrade, and three a loop
    interval: 1m
    input_series:
      - &up {series: 'up{job="hourbook"}', values: 1x400}
      - {series: 'hourbook_start_timestamp_seconds', values: 0 60 120x8 660}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookRestarting",severity="critical"}', value: 1}

  - name: a disk that runs low
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_disk_free_bytes', values: 5e9x19 4e9x20}
    promql_expr_test:
      - {eval_time: 34m, expr: *firing}
      - eval_time: 36m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookDiskLow",severity="warning"}', value: 1}

  - name: a disk under the journal's reserve
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_disk_free_bytes', values: 268435456 268435455}
    promql_expr_test:
      - {eval_time: 0m, expr: *firing}
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookDiskFull",severity="critical"}', value: 1}

  - name: a fifth of the syncs are slow, and on another ledger a twentieth
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="a",le="0.5"}', values: 0+80x30}
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="a",le="1.0"}', values: 0+100x30}
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x30}
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="b",le="0.5"}', values: 0+95x30}
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="b",le="1.0"}', values: 0+100x30}
      - {series: 'hourbook_journal_sync_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookSyncsSlow",severity="warning",instance="a"}', value: 1}

  - name: an audit that fails
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_last_audit_ok', values: 1 0}
    promql_expr_test:
      - {eval_time: 0m, expr: *firing}
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookAuditFailed",severity="critical"}', value: 1}

  - name: a broker that restarts, and then stays away
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_kafka_up', values: 0x7 1 0x15}
    promql_expr_test:
      - {eval_time: 18m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookKafkaDown",severity="critical"}', value: 1}

  - name: lag adds up over a topic's partitions
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_kafka_lag_messages{topic="ends",partition="0"}', values: 600x20}
      - {series: 'hourbook_kafka_lag_messages{topic="ends",partition="1"}', values: 600x20}
      - {series: 'hourbook_kafka_lag_messages{topic="starts",partition="0"}', values: 50000-5000x10 0x10}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookKafkaLagging",severity="warning",topic="ends"}', value: 1}

  - name: an old gap, and a new one
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_feed_gaps', values: 3x9 4x5}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookFeedGap",severity="warning"}', value: 1}

  - name: work that is left for half an hour
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_open_rejections', values: 0x39 1x40}
      - {series: 'hourbook_unpriced_runs', values: 0x39 1x40}
    promql_expr_test:
      - {eval_time: 69m, expr: *firing}
      - eval_time: 71m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookRejections",severity="warning"}', value: 1}
          - {labels: '{alertname="HourbookUnpricedRuns",severity="warning"}', value: 1}

  - name: runs that no sweep completes
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_overdue_runs{instance="a"}', values: 1x370}
      - {series: 'hourbook_waiting_runs{instance="a"}', values: 0x370}
      - {series: 'hourbook_overdue_runs{instance="b"}', values: 0x370}
      - {series: 'hourbook_waiting_runs{instance="b"}', values: 1x370}
      - {series: 'hourbook_overdue_runs{instance="c"}', values: 0x370}
      - {series: 'hourbook_waiting_runs{instance="c"}', values: 0x370}
    promql_expr_test:
      - {eval_time: 359m, expr: *firing}
      - eval_time: 361m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookEndsMissing",severity="warning",instance="a"}', value: 1}
          - {labels: '{alertname="HourbookEndsMissing",severity="warning",instance="b"}', value: 1}

  - name: one cluster's sweeps stop
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_swept_through_timestamp_seconds{cluster="tern"}', values: 0x80}
      - {series: 'hourbook_swept_through_timestamp_seconds{cluster="gull"}', values: 0+60x80}
    promql_expr_test:
      - {eval_time: 69m, expr: *firing}
      - eval_time: 72m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookSweepBehind",severity="warning",cluster="tern"}', value: 1}

  - name: one cluster's syncs stop
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_agent_sync_timestamp_seconds{cluster="tern"}', values: 0x30}
      - {series: 'hourbook_agent_sync_timestamp_seconds{cluster="gull",instance="writer"}', values: 0+60x30}
      - {series: 'hourbook_agent_sync_timestamp_seconds{cluster="gull",instance="the one before"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing}
      - eval_time: 22m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookAgentNotSyncing",severity="critical",cluster="tern"}', value: 1}

  - name: mail that keeps failing
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_failing_warning_recipients', values: 0x9 2x130}
    promql_expr_test:
      - {eval_time: 129m, expr: *firing}
      - eval_time: 131m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookWarningsUndelivered",severity="warning"}', value: 1}

  - name: a certificate that has two weeks and an hour left
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_certificate_expiry_timestamp_seconds', values: 1213200x130}
    promql_expr_test:
      - {eval_time: 119m, expr: *firing}
      - eval_time: 122m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookCertificateExpiring",severity="warning"}', value: 1}

  - name: refusals of either kind that go on, and a single burst
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_refused_connections_total{instance="a"}', values: 0+1x30}
      - {series: 'hourbook_refused_requests_total{instance="a"}', values: 0x30}
      - {series: 'hourbook_refused_connections_total{instance="b"}', values: 0x30}
      - {series: 'hourbook_refused_requests_total{instance="b"}', values: 0+1x30}
      - {series: 'hourbook_refused_connections_total{instance="c"}', values: 0x30}
      - {series: 'hourbook_refused_requests_total{instance="c"}', values: 0 900x29}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - eval_time: 18m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookClientsTurnedAway",severity="warning",instance="a"}', value: 1}
          - {labels: '{alertname="HourbookClientsTurnedAway",severity="warning",instance="b"}', value: 1}

  - name: a writer that is cut off, a follower that is far behind, and one that keeps up
    interval: 1m
    input_series:
      - *up
      - {series: 'hourbook_journal_topic_up{instance="a"}', values: 0x12}
      - {series: 'hourbook_journal_topic_lag_entries{instance="b"}', values: 10001x12}
      - {series: 'hourbook_journal_topic_lag_entries{instance="c"}', values: 10000x12}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HourbookJournalTopicBehind",severity="warning",instance="a"}', value: 1}
          - {labels: '{alertname="HourbookJournalTopicBehind",severity="warning",instance="b"}', value: 1}
