apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuhistories.gpu.cozystack.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: gpu.cozystack.io
  scope: Cluster
  # In no category, so that `kubectl get gpu` stays short and `kubectl delete gpu --all` spares the bills.
  names:
    kind: GPUHistory
    listKind: GPUHistoryList
    plural: gpuhistories
    singular: gpuhistory
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: First, type: string, jsonPath: '.intervals[0].start' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            One page of the usage history, which gpu-ledger writes. Read it with `gpu-ledger usage` and
            `gpu-ledger history`.
          type: object
          required: [since]
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            since:
              description: The history is whole from this time on. The latest among all pages counts.
              type: string
              format: date-time
            movedUntil:
              description: Intervals that ended up to this time may have been moved to PostgreSQL.
              type: string
              format: date-time
            intervals:
              description: Spans in which nothing about one use of GPUs changed.
              type: array
              x-kubernetes-list-type: atomic
              items:
                type: object
                required: [id, kind, namespace, name, uid, className, count, node, state, start]
                properties:
                  id:
                    description: The object's UID, for a pod also the resource name, and the interval's place in that series.
                    type: string
                  kind:
                    description: claim; raw, for units that no claim covers; borrowed; or booked.
                    type: string
                  namespace:
                    description: The namespace of the claim or the pod.
                    type: string
                  name:
                    description: Its name. Empty where several objects are merged.
                    type: string
                  uid:
                    description: Its UID. Empty where several objects are merged.
                    type: string
                  className:
                    description: The GPUClass.
                    type: string
                  count:
                    description: How many units.
                    type: integer
                  node:
                    description: The node that they were on.
                    type: string
                  state:
                    description: idle or used.
                    type: string
                    enum: [idle, used]
                  consumer:
                    description: vmi/NAME or pod/NAME.
                    type: string
                  start:
                    description: The start, which is included.
                    type: string
                    format: date-time
                  end:
                    description: The end, which is excluded. Absent while it lasts.
                    type: string
                    format: date-time
                  cause:
                    description: Why it ended, such as attached, detached, moved, lost or deleted.
                    type: string
                  estimated:
                    description: The end is only the time at which gpu-ledger noticed.
                    type: boolean
                  merged:
                    description: It stands for several intervals, whose detail was given up.
                    type: boolean
