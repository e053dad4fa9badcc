# Each value of the release's chart, set to something other than its default.
# A text that starts with `old-` is looked for in the rendered objects.
gpuResources: [nvidia.com/L40S, amd.com/gpu]
mode: observe
rawGpus: forbidden
rawGpuNamespaces: [old-raw]
image: { repository: example.com/old-image, tag: old-tag, pullPolicy: Always }
imagePullSecrets: [{ name: old-pull-secret }]
scheduler:
  mode: external
  otherNames: [old-other-scheduler]
  image: { repository: example.com/old-scheduler, tag: old-scheduler-tag, pullPolicy: Never }
  replicas: 3
  resources: { requests: { cpu: 200m, memory: 200Mi, example.com/old-scheduler-resource: 1 } }
admission:
  gate: true
  kubevirtServiceAccount: { namespace: old-kubevirt, name: old-controller }
  exemptNamespaces: [old-exempt]
  timeoutSeconds: 7
defaultBudget: 8
lostGrace: 7m
attachmentGrace: 3m
refusalGrace: 45s
staleAfter: 90s
leaseDuration: 20s
compaction: false
narrowFilter: false
guardScaleDown: true
logLevel: debug
crds: { install: false, usage: true }
usageMonitor: old-monitor
workloadMonitors: { enabled: true, bucketMetricsUrl: 'https://old-buckets.example.com' }
certificates: { source: cert-manager, issuerRef: { name: old-issuer, kind: ClusterIssuer } }
service: { port: 9443, clusterIP: 10.96.0.77 }
tenantRoles: false
monitoring: { serviceMonitor: true, prometheusRule: true, dashboard: true, labels: { team: old-team } }
replicas: 4
resources: { requests: { cpu: 300m, memory: 300Mi, example.com/old-resource: 1 } }
extraArgs: [--max-body=64Mi]
extraEnv: [{ name: EXAMPLE, value: old-variable }]
priorityClassName: old-priority
nodeSelector: { pool: old-selector }
tolerations: [{ key: old-toleration, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: old-affinity, operator: Exists }] }]
podAnnotations: { note: old-annotation }
agent:
  enabled: true
  namespace: old-agents
  driver: old-cards.example.com
  interval: 30s
  kubeletDir: /var/lib/old-kubelet
  pciIds: /usr/share/old-pci.ids
  nodeSelector: { pool: old-agent-selector }
  tolerations: [{ key: old-agent-toleration, operator: Exists }]
  resources: { requests: { cpu: 20m, memory: 100Mi, example.com/old-agent-resource: 1 } }
fabric:
  driver: old-fabric.example.com
  pools: { old-pool: { slices: [{ devices: [{ name: gpu-0 }] }] } }
  resources: { requests: { cpu: 30m, memory: 110Mi, example.com/old-fabric-resource: 1 } }
fullnameOverride: renamed
