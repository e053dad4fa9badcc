# For `promtool test rules`. In each case the condition is absent at first, and so must the alert be.
rule_files: [../../manifests/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy pair of replicas fires nothing, also across a failover
    interval: 1m
    input_series:
      - { series: 'gpu_ledger_leader{instance="a"}', values: 1x30 0x30 }
      - { series: 'gpu_ledger_leader{instance="b"}', values: 0x31 1x29 }
      - { series: 'gpu_ledger_watch_staleness_seconds{kind="Pod"}', values: 0x30 20 0x29 }
      - { series: gpu_ledger_drift_total, values: 0x60 }
      - { series: gpu_ledger_overbooked_nodes, values: 0x28 1x4 0x27 }
      - { series: 'gpu_ledger_claims{phase="Bound"}', values: 9x60 }
      - { series: 'gpu_ledger_claims{phase="Lost"}', values: 0x60 }
      - { series: 'gpu_ledger_unstartable_claims{class="l40s",reason="Split"}', values: 0x28 1x3 0x28 }
      - { series: 'gpu_ledger_binds_total{result="bound"}', values: 0+100x60 }
      - { series: 'gpu_ledger_binds_total{result="refused"}', values: 0+1x60 }
      - { series: 'gpu_ledger_longest_wait_seconds{reason="Budget"}', values: 600x60 }
      - { series: 'gpu_ledger_groups{phase="Bound"}', values: 3x60 }
      - { series: 'gpu_ledger_groups{phase="Degraded"}', values: 0x20 1x10 0x28 }
      - { series: 'gpu_ledger_reserve_after_seconds{class="l40s"}', values: 60x60 }
      - { series: 'gpu_ledger_earmark_age_seconds{class="l40s"}', values: 0+60x9 0x50 }
      - { series: 'gpu_ledger_reserve_after_seconds{class="h100"}', values: 600x60 }
      - { series: 'gpu_ledger_earmark_age_seconds{class="h100"}', values: 0+60x60 }
      - { series: gpu_ledger_overdue_borrowers, values: 0x30 1 0x28 }
      - { series: gpu_ledger_history_backlog_seconds, values: 1x60 }
      - { series: gpu_ledger_history_move_failing_seconds, values: 0x20 0+60x10 0x28 }
      - { series: gpu_ledger_history_intervals, values: 100000x60 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: [] }

  - name: every fault fires its alert
    interval: 1m
    input_series:
      - { series: gpu_ledger_leader, values: 1x9 0x30 }
      - { series: 'gpu_ledger_watch_staleness_seconds{instance="a",kind="Pod"}', values: 0x9 0+60x30 }
      - { series: gpu_ledger_drift_total, values: 0x9 1x30 }
      - { series: gpu_ledger_overbooked_nodes, values: 0x9 1x30 }
      - { series: 'gpu_ledger_claims{phase="Lost"}', values: 0x9 2x30 }
      - {
          series: 'gpu_ledger_unstartable_claims{instance="a",class="l40s",reason="Split"}',
          values: 0x9 2x30,
        }
      - {
          series: 'gpu_ledger_unstartable_claims{instance="b",class="l40s",reason="Split"}',
          values: 0x9 2x30,
        }
      - { series: 'gpu_ledger_groups{phase="Degraded"}', values: 0x9 1x30 }
      - { series: 'gpu_ledger_reserve_after_seconds{instance="a",class="l40s"}', values: 60x40 }
      - { series: 'gpu_ledger_reserve_after_seconds{instance="b",class="l40s"}', values: 60x40 }
      - { series: 'gpu_ledger_earmark_age_seconds{instance="a",class="l40s"}', values: 0+60x40 }
      - { series: 'gpu_ledger_earmark_age_seconds{instance="b",class="l40s"}', values: 0x30 0+60x9 }
      - { series: gpu_ledger_overdue_borrowers, values: 0x9 1x30 }
      - { series: gpu_ledger_mass_failure, values: 0x9 1x30 }
      - { series: gpu_ledger_failed_cards, values: 0x9 1x30 }
      - { series: 'gpu_ledger_binds_total{result="bound"}', values: 0+10x40 }
      - { series: 'gpu_ledger_binds_total{result="refused"}', values: 0x9 0+2x30 }
      - { series: 'gpu_ledger_longest_wait_seconds{reason="Capacity"}', values: 0+60x40 }
      - { series: gpu_ledger_history_backlog_seconds, values: 0x9 0+60x30 }
      - { series: gpu_ledger_history_move_failing_seconds, values: 0x9 0+60x30 }
      - { series: gpu_ledger_history_intervals, values: 140000x9 160000x30 }
      - { series: gpu_ledger_history_namespaces_over_limit, values: 0x9 1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 9m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="GPULedgerNoLeader"}', value: 1 }
          - { labels: '{alertname="GPULedgerWatchStale"}', value: 1 }
          - { labels: '{alertname="GPULedgerDrift"}', value: 1 }
          - { labels: '{alertname="GPULedgerNodeOverbooked"}', value: 1 }
          - { labels: '{alertname="GPULedgerClaimLost"}', value: 1 }
          - { labels: '{alertname="GPULedgerClaimUnstartable"}', value: 1 }
          - { labels: '{alertname="GPULedgerEarmarkOverdue"}', value: 1 }
          - { labels: '{alertname="GPULedgerGroupDegraded"}', value: 1 }
          - { labels: '{alertname="GPULedgerBorrowerOverdue"}', value: 1 }
          - { labels: '{alertname="GPULedgerMassFailure"}', value: 1 }
          - { labels: '{alertname="GPULedgerCardFailed"}', value: 1 }
          - { labels: '{alertname="GPULedgerBindsRefused"}', value: 1 }
          - { labels: '{alertname="GPULedgerLongWait"}', value: 1 }
          - { labels: '{alertname="GPULedgerHistoryBacklog"}', value: 1 }
          - { labels: '{alertname="GPULedgerHistoryNotMoved"}', value: 1 }
          - { labels: '{alertname="GPULedgerHistoryLarge"}', value: 1 }
          - { labels: '{alertname="GPULedgerHistoryMerged"}', value: 1 }

  - name: no replica left to scrape is no leader
    interval: 1m
    input_series:
      - { series: gpu_ledger_leader, values: 1x5 stale }
    alert_rule_test:
      - alertname: GPULedgerNoLeader
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No gpu-ledger replica is deciding, so new GPU pods wait.
              description: Running pods are untouched. Run `gpu-ledger doctor` and read the replicas' logs.

  - name: waiting for the start of a booking is no long wait
    interval: 1m
    input_series:
      - { series: 'gpu_ledger_longest_wait_seconds{reason="NotStarted"}', values: 86400x5 }
    alert_rule_test:
      - { alertname: GPULedgerLongWait, eval_time: 4m, exp_alerts: [] }
