# For `promtool test rules`. Each rule is held against trouble, and against a near miss.
rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 10s

tests:
  - name: one node of two is away, and then both are
    interval: 10s
    input_series:
      - {series: 'up{job="flashsale", instance="a"}', values: 0x20}
      - {series: 'up{job="flashsale", instance="b"}', values: 1x9 0x10}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 110s}
      - expr: *firing
        eval_time: 140s
        exp_samples: [{labels: '{alertname="FlashsaleUnreachable"}', value: 1}]

  - name: a fail-over passes unnoticed, and a lasting stall does not
    interval: 10s
    input_series:
      - &up {series: 'up{job="flashsale"}', values: 1x100}
      - {series: flashsale_stalled_seconds, values: 0 5 15 0 0+10x10}
      - {series: flashsale_leader_up, values: 1 0 0 1 1 0x10}
      - {series: flashsale_database_up, values: 1 0 0 1 1 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 20s}
      - {expr: *firing, eval_time: 70s}
      - expr: *firing
        eval_time: 80s
        exp_samples:
          - {labels: '{alertname="FlashsaleNothingDecided"}', value: 1}
          - {labels: '{alertname="FlashsaleNoLeader"}', value: 1}
          - {labels: '{alertname="FlashsaleDatabaseDown"}', value: 1}

  - name: a sale waits for a lock, and later is in lasting trouble
    interval: 10s
    input_series:
      - *up
      - {series: flashsale_deferred_commands, values: 9 9 9 0 9x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 90s}
      - expr: *firing
        eval_time: 100s
        exp_samples: [{labels: '{alertname="FlashsaleSaleInTrouble"}', value: 1}]

  - name: decisions are quick, and then slow
    interval: 10s
    input_series:
      - *up
      - {series: 'flashsale_decision_seconds_bucket{le="5.0"}', values: 0+100x30 3000x30}
      - {series: 'flashsale_decision_seconds_bucket{le="10.0"}', values: 0+100x61}
      - {series: 'flashsale_decision_seconds_bucket{le="+Inf"}', values: 0+100x61}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m}
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="FlashsaleSlowDecisions"}', value: 1}]

  - name: a few takeovers, and then more
    interval: 10s
    input_series:
      - *up
      - {series: flashsale_leader_epoch, values: 1 2 3 4 4 4 5}
    promql_expr_test:
      - {expr: *firing, eval_time: 50s}
      - expr: *firing
        eval_time: 60s
        exp_samples: [{labels: '{alertname="FlashsaleLeaderKeepsChanging"}', value: 1}]

  - name: a parked command, seen by two nodes, is one alert
    interval: 10s
    input_series:
      - *up
      - {series: 'flashsale_parked_commands{instance="a"}', values: 0 1}
      - {series: 'flashsale_parked_commands{instance="b"}', values: 0 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 0s}
      - expr: *firing
        eval_time: 10s
        exp_samples: [{labels: '{alertname="FlashsaleCommandsParked"}', value: 1}]

  - name: the wrong clock is named
    interval: 10s
    input_series:
      - *up
      - {series: 'flashsale_clock_skew_seconds{process="leader"}', values: 0.5x40}
      - {series: 'flashsale_clock_skew_seconds{process="worker"}', values: 120x40}
    alert_rule_test:
      - {alertname: FlashsaleClockSkew, eval_time: 4m}
      - alertname: FlashsaleClockSkew
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, process: worker}
            exp_annotations:
              summary: A worker's clock and the database's differ. One of them is wrong.
