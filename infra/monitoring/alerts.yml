# Prometheus's rules for Hourbook, whose scrape job must be named hourbook. alerts.test.yml tests them.
groups:
  - name: hourbook
    rules:
      - alert: HourbookDown
        expr: up{job="hourbook"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read the ledger's metrics; see `journalctl -u hourbook`, and that its token is valid.

      - alert: HourbookMissing
        expr: absent(up{job="hourbook"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No scrape job is named hourbook, so no other rule can tell that the ledger is down.

      - alert: HourbookRestarting
        expr: changes(hourbook_start_timestamp_seconds[30m]) > 2
        labels: {severity: critical}
        annotations:
          summary: The service keeps starting anew; see `journalctl -u hourbook`.

      - alert: HourbookDiskLow
        expr: hourbook_disk_free_bytes < 4 * 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under 4 GiB are free for the data folder.

      - alert: HourbookDiskFull
        expr: hourbook_disk_free_bytes < 256 * 2^20
        labels: {severity: critical}
        annotations:
          summary: Writes are refused and Kafka is paused until 256 MiB are free.

      - alert: HourbookSyncsSlow
        expr: histogram_quantile(0.9, rate(hourbook_journal_sync_seconds_bucket[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the journal's syncs take over half a second; check the disk.

      - alert: HourbookAuditFailed
        expr: hourbook_last_audit_ok == 0
        labels: {severity: critical}
        annotations:
          summary: The last audit failed; `hourbook status` says where.

      - alert: HourbookKafkaDown
        expr: hourbook_kafka_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Some of Slurm's messages are not being read; `hourbook status` says why.

      - alert: HourbookJournalTopicBehind
        expr: hourbook_journal_topic_up == 0 or hourbook_journal_topic_lag_entries > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A machine has lost the journal topic or is far behind it, so it can neither write nor take over; `hourbook status` says why.

      - alert: HourbookKafkaLagging
        expr: sum without (partition) (hourbook_kafka_lag_messages) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1,000 messages of {{ $labels.topic }} are not booked, so balances are too high.

      - alert: HourbookFeedGap
        expr: delta(hourbook_feed_gaps[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Kafka may have lost messages; see `hourbook entries --kind gap`, and sweep or import that time.

      - alert: HourbookRejections
        expr: hourbook_open_rejections > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some rows or messages are not booked; see `hourbook rejected list`.

      - alert: HourbookUnpricedRuns
        expr: hourbook_unpriced_runs > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some runs have no price; `hourbook jobs --status unpriced` says why.

      - alert: HourbookEndsMissing
        expr: hourbook_overdue_runs + hourbook_waiting_runs > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Some runs lack a report and are not charged; sweep, or import sacct.

      - alert: HourbookSweepBehind
        expr: time() - hourbook_swept_through_timestamp_seconds > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} is over an hour behind sacct; see `journalctl -u hourbook-agent` there."

      - alert: HourbookAgentNotSyncing
        expr: time() - max without (instance) (hourbook_agent_sync_timestamp_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Slurm on {{ $labels.cluster }} enforces old balances; see `journalctl -u hourbook-agent` there.

      - alert: HourbookWarningsUndelivered
        expr: hourbook_failing_warning_recipients > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Some people do not get their warnings; `hourbook warnings deliveries` says why.

      - alert: HourbookCertificateExpiring
        expr: hourbook_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate in use ends within two weeks; renew it, or see in the log why the new one was refused.

      - alert: HourbookClientsTurnedAway
        expr: rate(hourbook_refused_connections_total[5m]) + rate(hourbook_refused_requests_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Clients keep meeting the service's limits; find the greedy one, or raise most_connections.
