# Captured from release 1d02672 by capture.ts. Do not edit.

gpu-ledger: adopt agent crds demo doctor explain scheduler-config serve simulate status --version
adopt --kubeconfig: value GPU_LEDGER_KUBECONFIG
adopt --context: value GPU_LEDGER_CONTEXT
adopt --namespace: value -n GPU_LEDGER_NAMESPACE
adopt --resource: value GPU_LEDGER_RESOURCE
adopt --output: value -o default=manifests choice=manifests choice=patches choice=commands GPU_LEDGER_OUTPUT
agent --kubeconfig: value GPU_LEDGER_KUBECONFIG
agent --context: value GPU_LEDGER_CONTEXT
agent --node-name: value GPU_LEDGER_NODE_NAME
agent --sysfs: value default=/sys GPU_LEDGER_SYSFS
agent --pod-resources: value default=/var/lib/kubelet/pod-resources/kubelet.sock GPU_LEDGER_POD_RESOURCES
agent --pci-ids: value GPU_LEDGER_PCI_IDS
agent --interval: value default=10s GPU_LEDGER_INTERVAL
agent --driver: value GPU_LEDGER_DRIVER
agent --pools: value GPU_LEDGER_POOLS
agent --listen: value GPU_LEDGER_LISTEN
agent --dry-run: switch GPU_LEDGER_DRY_RUN
agent --log-level: value default=info choice=debug choice=info choice=warn choice=error GPU_LEDGER_LOG_LEVEL
crds --usage: switch GPU_LEDGER_USAGE
demo --keep: switch GPU_LEDGER_KEEP
demo --pace: value GPU_LEDGER_PACE
doctor --kubeconfig: value GPU_LEDGER_KUBECONFIG
doctor --context: value GPU_LEDGER_CONTEXT
doctor --uninstall: switch GPU_LEDGER_UNINSTALL
doctor --output: value -o choice=json choice=yaml GPU_LEDGER_OUTPUT
explain --kubeconfig: value GPU_LEDGER_KUBECONFIG
explain --context: value GPU_LEDGER_CONTEXT
explain --url: value GPU_LEDGER_URL
explain --namespace: value -n GPU_LEDGER_NAMESPACE
explain --class: value GPU_LEDGER_CLASS
explain --count: value default=1 GPU_LEDGER_COUNT
explain --output: value -o choice=json choice=yaml GPU_LEDGER_OUTPUT
scheduler-config --url: value GPU_LEDGER_URL
scheduler-config --resource: value GPU_LEDGER_RESOURCE
scheduler-config --mode: value default=enforce choice=enforce choice=observe GPU_LEDGER_MODE
scheduler-config --merge: value GPU_LEDGER_MERGE
scheduler-config --in-place: switch GPU_LEDGER_IN_PLACE
scheduler-config --scheduler-kubeconfig: value GPU_LEDGER_SCHEDULER_KUBECONFIG
scheduler-config --ca-file: value GPU_LEDGER_CA_FILE
scheduler-config --cert-file: value GPU_LEDGER_CERT_FILE
scheduler-config --key-file: value GPU_LEDGER_KEY_FILE
scheduler-config --server-name: value GPU_LEDGER_SERVER_NAME
scheduler-config --kubeconfig: value GPU_LEDGER_KUBECONFIG
scheduler-config --context: value GPU_LEDGER_CONTEXT
serve --kubeconfig: value GPU_LEDGER_KUBECONFIG
serve --context: value GPU_LEDGER_CONTEXT
serve --log-level: value default=info choice=debug choice=info choice=warn choice=error GPU_LEDGER_LOG_LEVEL
serve --listen: value default=127.0.0.1:8888 GPU_LEDGER_LISTEN
serve --insecure: switch GPU_LEDGER_INSECURE
serve --max-body: value default=128Mi GPU_LEDGER_MAX_BODY
serve --tls-listen: value GPU_LEDGER_TLS_LISTEN
serve --tls-cert-file: value GPU_LEDGER_TLS_CERT_FILE
serve --tls-key-file: value GPU_LEDGER_TLS_KEY_FILE
serve --client-ca: value GPU_LEDGER_CLIENT_CA
serve --client-names: value default=any GPU_LEDGER_CLIENT_NAMES
serve --leader-elect: switch GPU_LEDGER_LEADER_ELECT
serve --leader-elect-namespace: value GPU_LEDGER_LEADER_ELECT_NAMESPACE
serve --leader-elect-name: value default=gpu-ledger GPU_LEDGER_LEADER_ELECT_NAME
serve --lease-duration: value default=15s GPU_LEDGER_LEASE_DURATION
serve --advertise-url: value GPU_LEDGER_ADVERTISE_URL
serve --mode: value default=enforce choice=enforce choice=observe GPU_LEDGER_MODE
serve --managed-resources: value GPU_LEDGER_MANAGED_RESOURCES
serve --default-budget: value GPU_LEDGER_DEFAULT_BUDGET
serve --lost-grace: value default=5m GPU_LEDGER_LOST_GRACE
serve --attachment-grace: value default=2m GPU_LEDGER_ATTACHMENT_GRACE
serve --refusal-grace: value default=30s GPU_LEDGER_REFUSAL_GRACE
serve --stale-after: value default=1m GPU_LEDGER_STALE_AFTER
serve --no-compaction: switch GPU_LEDGER_NO_COMPACTION
serve --no-narrow-filter: switch GPU_LEDGER_NO_NARROW_FILTER
serve --guard-scale-down: switch default=false GPU_LEDGER_GUARD_SCALE_DOWN
serve --usage-monitor: value GPU_LEDGER_USAGE_MONITOR
serve --workload-monitors: switch GPU_LEDGER_WORKLOAD_MONITORS
serve --bucket-metrics-url: value GPU_LEDGER_BUCKET_METRICS_URL
serve --admission-gate: switch GPU_LEDGER_ADMISSION_GATE
serve --route-to-scheduler: value GPU_LEDGER_ROUTE_TO_SCHEDULER
serve --raw-gpus: value default=allowed choice=allowed choice=forbidden GPU_LEDGER_RAW_GPUS
serve --raw-gpu-namespaces: value GPU_LEDGER_RAW_GPU_NAMESPACES
simulate --nodes: value default=64 GPU_LEDGER_NODES
simulate --gpus-per-node: value default=8 GPU_LEDGER_GPUS_PER_NODE
simulate --large: value GPU_LEDGER_LARGE
simulate --output: value -o default=table choice=table choice=json choice=svg GPU_LEDGER_OUTPUT
simulate --seed: value default=1 GPU_LEDGER_SEED
simulate --orders: value default=100000 GPU_LEDGER_ORDERS
simulate --mix: value default=1=55,2=20,4=15,8=10 GPU_LEDGER_MIX
simulate --fill: value default=90 GPU_LEDGER_FILL
simulate --idle: value default=40 GPU_LEDGER_IDLE
simulate --csv: value GPU_LEDGER_CSV
simulate --fleet: value GPU_LEDGER_FLEET
simulate --time-unit: value choice=ms choice=s choice=m choice=h choice=d GPU_LEDGER_TIME_UNIT
simulate --decimal: value choice=point choice=comma GPU_LEDGER_DECIMAL
simulate --date-order: value choice=dmy choice=mdy GPU_LEDGER_DATE_ORDER
status --kubeconfig: value GPU_LEDGER_KUBECONFIG
status --context: value GPU_LEDGER_CONTEXT
status --url: value GPU_LEDGER_URL
status --namespace: value -n default=all GPU_LEDGER_NAMESPACE
status --node: value GPU_LEDGER_NODE
status --class: value GPU_LEDGER_CLASS
status --output: value -o choice=json choice=yaml choice=wide GPU_LEDGER_OUTPUT
simulate -o json .: classes:list
simulate -o json .classes[]: className:string nodes:number gpusPerNode:number orders:number oversized:number
  withIdlePeriods:number large:number strategies:list
simulate -o json .classes[].strategies[]: strategy:string refused:number largeWithEnoughFree:number
  largeRefused:number moves:number largeRefusedPercent:number strandedGpus:number heldPercent:number
