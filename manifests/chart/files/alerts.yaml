# Every replica watches the cluster and reports the same gauges, hence max() rather than sum().
groups:
  - name: gpu-ledger
    rules:
      - alert: GPULedgerNoLeader
        expr: absent(gpu_ledger_leader == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No gpu-ledger replica is deciding, so new GPU pods wait.
          description: Running pods are untouched. Run `gpu-ledger doctor` and read the replicas' logs.
      - alert: GPULedgerWatchStale
        expr: max by (instance) (gpu_ledger_watch_staleness_seconds) > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} has been unable to watch the API server for over a minute.'
          description: It stops deciding until it can. Its log names the kind and the error.
      - alert: GPULedgerDrift
        expr: sum(increase(gpu_ledger_drift_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: The ledger differed from a recount in the last hour.
          description: This is a bug in gpu-ledger. Please report it with the log of that hour.
      - alert: GPULedgerNodeOverbooked
        expr: max(gpu_ledger_overbooked_nodes) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes with more GPUs given out than they have: {{ $value }}.'
          description: A card failed or a pod went around the extender. `gpu-ledger doctor` names the nodes.
      - alert: GPULedgerClaimLost
        expr: max(gpu_ledger_claims{phase="Lost"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Claims that lost their GPUs and fit no other node: {{ $value }}.'
          description: Bring the node back or free GPUs elsewhere. `gpu-ledger status` lists the claims.
      - alert: GPULedgerClaimUnstartable
        expr: max by (class, reason) (gpu_ledger_unstartable_claims) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Idle claims of {{ $labels.class }} whose owners could not start, for {{ $labels.reason }}: {{ $value }}.'
          description: They are still held and billed. `gpu-ledger status` lists them, and `gpu-ledger explain` says what to free.
      - alert: GPULedgerMassFailure
        expr: max(gpu_ledger_mass_failure) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: More than a third of the GPU nodes are NotReady, or have stopped offering their GPUs.
          description: Holds stay where they are until the nodes return. Suspect the network first, then the device plugin and the nodes' labels.
      - alert: GPULedgerBindsRefused
        expr: >-
          sum(increase(gpu_ledger_binds_total{result="refused"}[15m])) > 5
          and
          sum(increase(gpu_ledger_binds_total{result="refused"}[15m]))
          > 0.05 * sum(increase(gpu_ledger_binds_total[15m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of the scheduler's binds are refused.
          description: Each costs a pod a back-off. The recent decisions in /ledger give the reasons.
      - alert: GPULedgerLongWait
        expr: max by (reason) (gpu_ledger_longest_wait_seconds{reason!="NotStarted"}) > 1800
        labels: { severity: info }
        annotations:
          summary: Something has waited for GPUs for over 30 minutes, with the reason {{ $labels.reason }}.
          description: '`gpu-ledger status` lists what waits, and `gpu-ledger explain` what would unblock it.'
      - alert: GPULedgerEarmarkOverdue
        expr: max by (class) (gpu_ledger_earmark_age_seconds) >= 10 * max by (class) (gpu_ledger_reserve_after_seconds)
        labels: { severity: warning }
        annotations:
          summary: The earmark of {{ $labels.class }} is ten times as old as its reserveAfter, and may keep GPUs empty.
          description: '`gpu-ledger status` names its holder, and `gpu-ledger explain` the pods and claims that it waits for.'
      - alert: GPULedgerGroupDegraded
        expr: max(gpu_ledger_groups{phase="Degraded"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Groups with a member that has no GPUs: {{ $value }}.'
          description: The other members are still held and billed. `gpu-ledger explain group/NAME` says what is lacking.
      - alert: GPULedgerBorrowerOverdue
        expr: max(gpu_ledger_overdue_borrowers) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'Borrowers that have outstayed their grace, and may keep an owner from starting: {{ $value }}.'
          description: '`gpu-ledger status` names them. Check their finalizers and the kubelet of their nodes. They are never forced away.'
      - alert: GPULedgerCardFailed
        expr: max(gpu_ledger_failed_cards) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Cards that the node agents report as failed: {{ $value }}.'
          description: '`gpu-ledger status -o wide` gives their nodes and PCI addresses.'
      - alert: GPULedgerHistoryBacklog
        expr: max(gpu_ledger_history_backlog_seconds) > 300
        labels: { severity: warning }
        annotations:
          summary: Usage history has waited for over five minutes to be stored.
          description: Deleted claims free their GPUs, but stay until it is. The leader's log names the error.
      - alert: GPULedgerHistoryNotMoved
        expr: max(gpu_ledger_history_move_failing_seconds) > 900
        labels: { severity: warning }
        annotations:
          summary: Usage history cannot be moved to PostgreSQL, or expired.
          description: It stays in the cluster meanwhile. The leader's log names the error.
      - alert: GPULedgerHistoryLarge
        expr: max(gpu_ledger_history_intervals) > 150000
        labels: { severity: warning }
        annotations:
          summary: 'The cluster has {{ $value }} intervals of usage history, and suits 200,000.'
          description: Move them to PostgreSQL with --history-url, or shorten --history-retention.
      - alert: GPULedgerHistoryMerged
        expr: max(gpu_ledger_history_namespaces_over_limit) > 0
        labels: { severity: info }
        annotations:
          summary: 'Namespaces that have made more intervals today than --history-daily-limit: {{ $value }}.'
          description: Their held time is kept, with less detail. The leader's log names them.
