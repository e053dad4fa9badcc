# A Job that runs on idle GPUs, and survives being evicted from them. It needs the chart's `evictions: true`, and
# `lending: {}` in the class's spec, which 1-class.yaml does not set.
apiVersion: v1
kind: Namespace
metadata:
  name: tenant-batch
  labels:
    gpu.cozystack.io/may-borrow: 'true'
---
apiVersion: batch/v1
kind: Job
metadata:
  name: render
  namespace: tenant-batch
spec:
  backoffLimit: 2
  # An eviction does not count against backoffLimit. Kubernetes still waits before it replaces the pod: 10 s after
  # the first, and twice as long after each further one, until a pod of the Job succeeds.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      annotations:
        gpu.cozystack.io/borrow: 'true'
    spec:
      restartPolicy: Never
      # From SIGTERM to SIGKILL. Admission lowers it to the class's notice.
      terminationGracePeriodSeconds: 30
      containers:
        - name: main
          # Your image. On SIGTERM it should save its work and exit with a code other than 0, or the Job is complete.
          image: example.com/renderer:1
          resources:
            limits:
              nvidia.com/L40S: 1
