# Captured from release 1d02672 by capture.ts. Do not edit.

gpuResources: [nvidia.com/gpu]
mode: enforce
rawGpus: allowed
rawGpuNamespaces: []
image: { repository: gpu-ledger, tag: '', pullPolicy: IfNotPresent }
imagePullSecrets: []
scheduler:
  mode: bundled
  otherNames: []
  image: { repository: registry.k8s.io/kube-scheduler, tag: '', pullPolicy: IfNotPresent }
  replicas: 2
  resources: { requests: { cpu: 100m, memory: 128Mi } }
admission:
  gate: false
  kubevirtServiceAccount: { namespace: kubevirt, name: kubevirt-controller }
  exemptNamespaces: []
  timeoutSeconds: 10
defaultBudget: null
lostGrace: 5m
attachmentGrace: 2m
refusalGrace: 30s
staleAfter: 1m
leaseDuration: 15s
compaction: true
narrowFilter: true
guardScaleDown: false
logLevel: info
crds: { install: true, usage: false }
usageMonitor: ''
workloadMonitors: { enabled: false, bucketMetricsUrl: '' }
certificates: { source: helm, issuerRef: {} }
service: { port: 443, clusterIP: '' }
tenantRoles: true
monitoring: { serviceMonitor: false, prometheusRule: false, dashboard: false, labels: {} }
replicas: 2
resources: { requests: { cpu: 100m, memory: 256Mi } }
extraArgs: []
extraEnv: []
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
agent:
  enabled: false
  namespace: ''
  driver: ''
  interval: 10s
  kubeletDir: /var/lib/kubelet
  pciIds: ''
  nodeSelector: {}
  tolerations: [{ operator: Exists }]
  resources: { requests: { cpu: 10m, memory: 96Mi } }
fabric: { driver: '', pools: {}, resources: { requests: { cpu: 10m, memory: 96Mi } } }
fullnameOverride: ''
