# The exact extended resource names of your GPUs. The scheduler, admission and the ledger all get this
# list, and a GPUClass whose resource is not in it binds nothing.
gpuResources: [nvidia.com/gpu]

# `observe` refuses, reroutes and deletes nothing, and reports what `enforce` would have refused.
mode: enforce

# `forbidden` refuses GPUs that no claim covers, outside rawGpuNamespaces. With `evictions`, namespaces that
# have the label gpu.cozystack.io/may-borrow may still borrow.
rawGpus: allowed
rawGpuNamespaces: []

# A released chart names its image here. With the chart of a clone, build the Dockerfile and push it.
image:
  repository: gpu-ledger
  # Empty for the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

scheduler:
  # `bundled` runs a kube-scheduler of its own and routes GPU pods to it.
  # `external` leaves them with the cluster's, which you must configure to call the extender.
  mode: bundled
  # Further schedulers that call the extender. A GPU pod that names any other is refused.
  otherNames: []
  # Schedulers whose GPU pods are routed to the bundled one, as those of the default scheduler are.
  takeOverFrom: []
  image:
    repository: registry.k8s.io/kube-scheduler
    # Empty for the cluster's version at the time of the install or upgrade. `helm template` must be told.
    tag: ''
    pullPolicy: IfNotPresent
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 128Mi }

admission:
  # Place launcher pods through the scheduling gate instead of the extender.
  gate: false
  # The only user who may create a GPU pod that a VMI owns.
  kubevirtServiceAccount: { namespace: kubevirt, name: kubevirt-controller }
  # Pods and VMIs here skip admission, and so can take held GPUs.
  exemptNamespaces: []
  timeoutSeconds: 10
  # A label selector of namespaces. There a VM also uses the claims that are annotated gpu.cozystack.io/vm
  # with its name, and every VMI, with GPUs or not, waits for our webhook. Empty for none.
  vmClaimNamespaces: {}
  # Take claimed GPUs out of the Workload that Cozystack keeps for a pod, so that they are billed once.
  workloadOverrides: false

# The most GPUs of a namespace with no budget above it; null for no limit.
defaultBudget: null
# Give none of a class that no budget covers.
strictBudgets: false
# How long a node may be NotReady or short of GPUs before its claims move or are Lost.
lostGrace: 5m
# How long a claim may stay attached to a consumer that does not exist.
attachmentGrace: 2m
# How long a pinned launcher may be Unschedulable before its node is given up.
refusalGrace: 30s
# How long a watch may be broken before GPU pods wait.
staleAfter: 1m
leaseDuration: 15s
# Move idle holds to make room for a large order.
compaction: true
# Pass only the best node for a pod with no preferences of its own.
narrowFilter: true
# Keep the cluster autoscaler and Karpenter off nodes with holds.
guardScaleDown: false
# Let gpu-ledger stop a consumer when its claim ends, evict borrowers, and taint a node while a consumer takes its
# share of CPU and memory back. Without it no claim is granted an end, and nothing is lent. A policy limits it to
# pods that name claims or borrow.
evictions: false
logLevel: info

crds:
  # GPUClass, GPUClaim, GPUNode and GPUHistory.
  install: true
  # Workload and WorkloadMonitor, for usage records. Leave this off on Cozystack, which has its own.
  usage: false

# The WorkloadMonitor that usage records are labelled with. Cozystack deletes records that have none.
usageMonitor: ''
workloadMonitors:
  # Also record pods, disks, addresses and buckets. Leave this off on Cozystack, which does it itself.
  enabled: false
  # If it holds a password, set GPU_LEDGER_BUCKET_METRICS_URL from a Secret in extraEnv instead.
  bucketMetricsUrl: ''

history:
  # How long an interval is kept after its end, in days; '0' keeps everything.
  retention: 400d
  # A namespace's intervals are merged once it has made more than this in a day.
  dailyLimit: 2000
  # A Secret in the release's namespace with the URL of a PostgreSQL database. Without one, the history stays
  # in the cluster.
  urlSecret: { name: '', key: url }

certificates:
  # `helm` makes them at the first install and keeps them. It needs to read the cluster, so with
  # `helm template` or Argo CD use `cert-manager`.
  source: helm
  # For cert-manager: an issuer that fills in ca.crt. Empty for a CA of the release's own.
  issuerRef: {}

service:
  port: 443
  # A fixed address, for an external scheduler that cannot resolve Service names.
  clusterIP: ''

# Add claims to the built-in `admin` and `view` roles, and let every user read classes.
tenantRoles: true
# Further labels of those two roles, for a platform that aggregates roles of its own.
tenantRoleLabels:
  admin: {}
  view: {}

networkPolicy:
  # Let nothing reach our pods but on the ports of the webhooks, the extender and the metrics.
  enabled: false
  # Peers that may reach those, beside our own pods. They must include the API server. Empty for any.
  from: []

monitoring:
  serviceMonitor: false
  prometheusRule: false
  dashboard: false
  # For the selectors of your Prometheus.
  labels: {}

replicas: 2
resources:
  requests: { cpu: 100m, memory: 256Mi }
extraArgs: []
extraEnv: []
# Give our pods a high priority that preempts nobody, unless priorityClassName names another.
priorityClass: true
# These seven apply to the ledger, the bundled scheduler and the pools publisher.
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
# On OpenShift, which assigns the user, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

agent:
  # Report each node's cards in a GPUNode.
  enabled: false
  # It mounts host paths, so its namespace must be at the `privileged` Pod Security level.
  # Empty for the release's namespace.
  namespace: ''
  # Also publish the cards as ResourceSlices of this driver.
  driver: ''
  interval: 10s
  kubeletDir: /var/lib/kubelet
  # The host's pci.ids, for model names.
  pciIds: ''
  nodeSelector: {}
  tolerations: [{ operator: Exists }]
  # Empty for the chart's own class.
  priorityClassName: ''
  # kubelet's socket is root's. No capability is needed to open it.
  podSecurityContext:
    runAsUser: 0
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  resources:
    requests: { cpu: 10m, memory: 96Mi }

# GPUs that belong to no node, published as ResourceSlices.
fabric:
  # Empty for no publisher. It must differ from agent.driver.
  driver: ''
  pools: {}
  resources:
    requests: { cpu: 10m, memory: 96Mi }

# Replaces the name that the chart's objects start with.
fullnameOverride: ''
