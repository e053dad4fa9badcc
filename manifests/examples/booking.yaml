# Two GPUs for two weeks from a date. Put in a start within the class's spec.booking.maxAdvance, which
# 1-class.yaml does not set. The end needs the chart's `evictions: true`.
apiVersion: gpu.cozystack.io/v1alpha1
kind: GPUClaim
metadata:
  name: pretrain
  namespace: tenant-acme
spec:
  className: l40s
  count: 2
  startsAt: '2030-01-07T09:00:00Z'
  duration: 336h
