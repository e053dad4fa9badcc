# Captured from release 1d02672 by capture.ts. Do not edit.

defaults PodDisruptionBudget: gpu-ledger gpu-ledger-scheduler
defaults ServiceAccount: gpu-ledger gpu-ledger-scheduler
defaults Secret: gpu-ledger-scheduler-tls gpu-ledger-tls
defaults ConfigMap: gpu-ledger-scheduler
defaults CustomResourceDefinition: gpuclaims.gpu.cozystack.io gpuclasses.gpu.cozystack.io gpunodes.gpu.cozystack.io
defaults ClusterRole: gpu-ledger gpu-ledger-reader gpu-ledger-admin gpu-ledger-view gpu-ledger-classes
defaults ClusterRoleBinding: gpu-ledger gpu-ledger-kube-scheduler gpu-ledger-volume-scheduler gpu-ledger-classes
defaults Role: gpu-ledger gpu-ledger-scheduler
defaults RoleBinding: gpu-ledger gpu-ledger-scheduler
defaults Service: gpu-ledger
defaults Deployment: gpu-ledger gpu-ledger-scheduler
defaults Deployment gpu-ledger: serve --listen=127.0.0.1:8888 --tls-listen=:8443
  --tls-cert-file=/etc/gpu-ledger/tls/tls.crt --tls-key-file=/etc/gpu-ledger/tls/tls.key
  --client-ca=/etc/gpu-ledger/tls/ca.crt --client-names=gpu-ledger,gpu-ledger-scheduler --leader-elect
  --leader-elect-namespace=gpu --leader-elect-name=gpu-ledger --lease-duration=15s
  --advertise-url=https://$(POD_IP):8443 --mode=enforce --managed-resources=nvidia.com/gpu --lost-grace=5m
  --attachment-grace=2m --refusal-grace=30s --stale-after=1m --log-level=info --raw-gpus=allowed
  --route-to-scheduler=gpu-ledger-scheduler replicas=2
defaults Deployment gpu-ledger-scheduler: --config=/etc/gpu-ledger/scheduler/config.yaml --authentication-skip-lookup=true replicas=2
defaults MutatingWebhookConfiguration: gpu-ledger
defaults ValidatingWebhookConfiguration: gpu-ledger
defaults ValidatingAdmissionPolicy: gpu-ledger-claims gpu-ledger-nodes gpu-ledger-pods gpu-ledger-pod-updates gpu-ledger-vmis
defaults ValidatingAdmissionPolicyBinding: gpu-ledger-claims gpu-ledger-nodes gpu-ledger-pods gpu-ledger-pod-updates gpu-ledger-vmis
changed PodDisruptionBudget: renamed
changed ServiceAccount: renamed-agent renamed renamed-metrics renamed-pools
changed ServiceAccount renamed-agent: old-agents
changed Secret: renamed-metrics
changed ConfigMap: renamed-dashboard renamed-pools
changed ConfigMap renamed-pools: old-pool
changed CustomResourceDefinition: workloadmonitors.cozystack.io workloads.cozystack.io
changed ClusterRole: renamed-agent renamed renamed-reader renamed-metrics renamed-pools
changed ClusterRoleBinding: renamed-agent renamed renamed-metrics renamed-pools
changed ClusterRoleBinding renamed-agent: old-agents
changed Role: renamed
changed RoleBinding: renamed
changed Service: renamed
changed DaemonSet: renamed-agent
changed DaemonSet renamed-agent: agent --node-name=$(NODE_NAME) --sysfs=/host/sys
  --pod-resources=/host/pod-resources/kubelet.sock --interval=30s --listen=:8889 --log-level=debug
  --pci-ids=/host/pci.ids --driver=old-cards.example.com old-agents old-pull-secret old-agent-selector
  old-agent-toleration old-image old-tag old-cards old-agent-resource old-kubelet old-pci
changed Deployment: renamed renamed-pools
changed Deployment renamed: serve --listen=127.0.0.1:8888 --tls-listen=:8443
  --tls-cert-file=/etc/gpu-ledger/tls/tls.crt --tls-key-file=/etc/gpu-ledger/tls/tls.key
  --client-ca=/etc/gpu-ledger/tls/ca.crt --client-names=renamed,renamed-scheduler --leader-elect
  --leader-elect-namespace=gpu --leader-elect-name=renamed --lease-duration=20s
  --advertise-url=https://$(POD_IP):8443 --mode=observe --managed-resources=nvidia.com/L40S,amd.com/gpu
  --lost-grace=7m --attachment-grace=3m --refusal-grace=45s --stale-after=90s --log-level=debug
  --raw-gpus=forbidden --raw-gpu-namespaces=old-raw --admission-gate --default-budget=8 --no-compaction
  --no-narrow-filter --guard-scale-down --usage-monitor=old-monitor --workload-monitors
  --bucket-metrics-url=https://old-buckets.example.com --max-body=64Mi old-annotation old-pull-secret
  old-priority old-selector old-toleration old-affinity old-image old-tag old-raw old-monitor old-buckets
  old-variable old-resource replicas=4
changed Deployment renamed-pools: agent --driver=old-fabric.example.com
  --pools=/etc/gpu-ledger/pools/pools.yaml --listen=:8889 --log-level=debug old-annotation old-pull-secret
  old-priority old-selector old-toleration old-affinity old-image old-tag old-fabric old-fabric-resource
  replicas=1
changed MutatingWebhookConfiguration: renamed
changed MutatingWebhookConfiguration renamed: old-exempt
changed ValidatingWebhookConfiguration: renamed
changed Certificate: renamed renamed-scheduler
changed Certificate renamed: old-issuer
changed Certificate renamed-scheduler: old-issuer
changed PrometheusRule: renamed
changed PrometheusRule renamed: old-team
changed ServiceMonitor: renamed
changed ServiceMonitor renamed: old-team
changed ValidatingAdmissionPolicy: renamed-agent renamed-claims renamed-nodes renamed-pods renamed-pod-updates renamed-vmis renamed-pools
changed ValidatingAdmissionPolicy renamed-agent: old-agents old-cards
changed ValidatingAdmissionPolicy renamed-pods: old-exempt old-kubevirt old-controller old-other-scheduler old-raw
changed ValidatingAdmissionPolicy renamed-pod-updates: old-exempt old-kubevirt old-controller
changed ValidatingAdmissionPolicy renamed-vmis: old-exempt old-raw
changed ValidatingAdmissionPolicy renamed-pools: old-fabric
changed ValidatingAdmissionPolicyBinding: renamed-agent renamed-claims renamed-nodes renamed-pods renamed-pod-updates renamed-vmis renamed-pools
bundled PodDisruptionBudget: renamed-scheduler
bundled ServiceAccount: renamed-scheduler
bundled ConfigMap: renamed-scheduler
bundled ClusterRoleBinding: renamed-kube-scheduler renamed-volume-scheduler
bundled Role: renamed-scheduler
bundled RoleBinding: renamed-scheduler
bundled Deployment: renamed-scheduler
bundled Deployment renamed-scheduler: --config=/etc/gpu-ledger/scheduler/config.yaml
  --authentication-skip-lookup=true old-annotation old-pull-secret old-priority old-selector old-toleration
  old-affinity old-scheduler old-scheduler-tag old-scheduler-resource replicas=3
bundled Certificate: renamed-scheduler
bundled Certificate renamed-scheduler: old-issuer
