# Example alerts for Prometheus. List this file under rule_files, and adjust the limits to your
# traffic. docs/reference.md describes the metrics.
groups:
  - name: spamfilter
    rules:
      - alert: SpamfilterDown
        expr: up{job="spamfilter"} == 0
        for: 5m
        annotations:
          summary: The web server does not answer, or cannot read the store.
      - alert: MailPassedUnchecked
        expr: increase(spamfilter_passed_on_fault_total[15m]) > 0
        annotations:
          summary: Mail passed through without a verdict. The log of spamd or the milter says why.
      - alert: NoDeliveries
        expr: spamfilter_last_delivery_age_seconds > 6 * 3600
        annotations:
          summary: No mail has reached the filter for six hours.
      - alert: SlowDeliveries
        expr: histogram_quantile(0.95, rate(spamfilter_delivery_seconds_bucket[15m])) > 2.5
        for: 15m
        annotations:
          summary: One verdict in twenty takes over 2.5 seconds.
      - alert: NightMissed
        expr: spamfilter_last_nightly_age_seconds > 26 * 3600
        annotations:
          summary: An account has had no good nightly run for over a day.
      - alert: SyncStalled
        expr: spamfilter_last_sync_age_seconds > 3600
        for: 15m
        annotations:
          summary: An IMAP mailbox has not been synced for an hour.
      - alert: TaskFailing
        expr: spamfilter_failing_accounts > 0
        for: 1h
        annotations:
          summary: A night, sync or digest failed. The Operator page shows the error.
