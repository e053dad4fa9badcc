# The scheduler of the München cluster.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf # mounted by kubeadm
percentageOfNodesToScore: 30 # sampling
profiles:
  - schedulerName: default-scheduler
    percentageOfNodesToScore: 10
extenders:
  # Keeps pods near their data.
  - urlPrefix: http://127.0.0.1:9000
    prioritizeVerb: prioritize
    weight: 1
