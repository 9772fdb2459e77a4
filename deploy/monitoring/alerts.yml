# Every worker serves the figures of the whole deployment, hence `max` and never `sum`.
# A fail-over may take 15 s, and wakes nobody.
groups:
  - name: flashsale
    rules:
      - alert: FlashsaleUnreachable
        expr: absent(up{job="flashsale"} == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No web node answers Prometheus.

      - alert: FlashsaleNothingDecided
        expr: max(flashsale_stalled_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: Orders are waiting and nothing is decided. Read the sequencers' logs.

      - alert: FlashsaleNoLeader
        expr: max(flashsale_leader_up) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No sequencer leads. None is running, or none reaches the broker.

      - alert: FlashsaleDatabaseDown
        expr: max(flashsale_database_up) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The database does not answer. Within five minutes no order will be accepted.

      - alert: FlashsaleSaleInTrouble
        expr: max(flashsale_deferred_commands) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: One sale's orders cannot be decided. The sequencer's log names it.

      - alert: FlashsaleSlowDecisions
        expr: histogram_quantile(0.99, max by (le) (rate(flashsale_decision_seconds_bucket[1m]))) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Buyers wait more than 5 s for their answer. The sequencer is behind.

      - alert: FlashsaleLeaderKeepsChanging
        expr: max(changes(flashsale_leader_epoch[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The sequencer keeps starting again. Its log says why.

      - alert: FlashsaleCommandsParked
        expr: max(flashsale_parked_commands) > 0
        labels: {severity: warning}
        annotations:
          summary: An order waits for you. Run `flashsale parked list`.

      - alert: FlashsaleClockSkew
        expr: max by (process) (flashsale_clock_skew_seconds) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.process }}'s clock and the database's differ. One of them is wrong.
