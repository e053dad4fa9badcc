apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuclasses.gpu.cozystack.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: gpu.cozystack.io
  scope: Cluster
  names:
    kind: GPUClass
    listKind: GPUClassList
    plural: gpuclasses
    singular: gpuclass
    categories: [gpu]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Vendor, type: string, jsonPath: .spec.vendor }
        - { name: Model, type: string, jsonPath: .spec.model }
        - { name: Mode, type: string, jsonPath: .spec.mode }
        - { name: Free, type: integer, jsonPath: .status.free }
        - { name: Max-Per-Node, type: integer, jsonPath: .status.maxFreePerNode }
        - { name: Resource, type: string, jsonPath: .spec.source.devicePlugin.resourceName, priority: 1 }
        - { name: Profile, type: string, jsonPath: .spec.profile, priority: 1 }
        - { name: On-Cordon, type: string, jsonPath: .spec.onCordon, priority: 1 }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: One kind of GPU that tenants can order with a GPUClaim.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name != 'total'
              message: the name "total" is taken by the budget key for all classes
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
            spec:
              description: What is on offer, and which nodes serve it.
              type: object
              required: [vendor, model, mode, source]
              x-kubernetes-validations:
                - rule: has(self.profile) == (self.mode == 'vgpu')
                  message: profile is required for mode vgpu, and refused otherwise
                  fieldPath: .profile
              properties:
                vendor:
                  description: Who makes the GPU, such as nvidia.
                  type: string
                  minLength: 1
                  maxLength: 63
                model:
                  description: The GPU's model, such as L40S.
                  type: string
                  minLength: 1
                  maxLength: 63
                displayName:
                  description: A name for catalogues and dashboards.
                  type: string
                  maxLength: 256
                mode:
                  description: Whether a unit is a whole card (passthrough) or a share of one (vgpu). Immutable.
                  type: string
                  enum: [passthrough, vgpu]
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: mode is immutable; create another class
                profile:
                  description: The vGPU profile, such as L40S-24Q. Required for vgpu, refused otherwise.
                  type: string
                  minLength: 1
                  maxLength: 256
                memory:
                  description: The GPU memory of one unit, as a quantity such as 48Gi.
                  x-kubernetes-int-or-string: true
                  anyOf: [{ type: integer }, { type: string }]
                  minimum: 0
                  pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                maxCount:
                  description: The most units that one consumer may have. Unset, 1 for vgpu and no limit for passthrough.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                lending:
                  description: >-
                    If set, even to {}, pods that ask to borrow may use this class's GPUs while nobody else does, and
                    are evicted when somebody does. Removing it evicts them all.
                  type: object
                  properties:
                    afterIdle:
                      description: How long a claim must have been idle before its GPUs are lent. Unset, 10m.
                      type: string
                      minLength: 2
                      maxLength: 24
                      pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                    notice:
                      description: The longest that an evicted borrower gets to stop. Unset, 30s.
                      type: string
                      minLength: 2
                      maxLength: 24
                      pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                      x-kubernetes-validations:
                        - rule: self.matches('[1-9]')
                          message: a duration must be positive
                reserveAfter:
                  description: >-
                    How long the first in line waits for room, such as 10m, before it earmarks a node. Units that
                    come free there then go to nobody behind it. Unset, never.
                  type: string
                  minLength: 2
                  maxLength: 24
                  pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                  x-kubernetes-validations:
                    - rule: self.matches('[1-9]')
                      message: a duration must be positive
                booking:
                  description: The terms on which claims of this class may have dates. Durations are written 90m or 336h.
                  type: object
                  properties:
                    maxAdvance:
                      description: How far ahead a claim may start. Unset, not at all.
                      type: string
                      minLength: 2
                      maxLength: 24
                      pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                      x-kubernetes-validations:
                        - rule: self.matches('[1-9]')
                          message: a duration must be positive
                    maxDuration:
                      description: The longest term. When set, new claims need an end, and it is a template claim's term.
                      type: string
                      minLength: 2
                      maxLength: 24
                      pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                      x-kubernetes-validations:
                        - rule: self.matches('[1-9]')
                          message: a duration must be positive
                    turnaround:
                      description: The gap between two terms on the same units, in which the first one's consumer stops. Unset, 5m.
                      type: string
                      minLength: 2
                      maxLength: 24
                      pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                      x-kubernetes-validations:
                        - rule: self.matches('[1-9]')
                          message: a duration must be positive
                onCordon:
                  description: Whether an idle hold leaves a cordoned node (Move) or waits there for it (Stay).
                  type: string
                  enum: [Move, Stay]
                  default: Move
                nodeSelector:
                  description: Labels that a node must have to serve this class.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                tolerations:
                  description: Taints that do not keep claims off a node. Admission adds them to consumers' pods.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: "(has(self.key) && self.key != '') || (has(self.operator) && self.operator == 'Exists')"
                        message: operator must be Exists when key is empty
                      - rule: "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || self.value == ''"
                        message: value must be empty when operator is Exists
                      - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                        message: effect must be NoExecute when tolerationSeconds is set
                    properties:
                      key:
                        description: The taint's key. Empty, with Exists, matches every taint.
                        type: string
                        maxLength: 317
                        pattern: '^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'
                        x-kubernetes-validations:
                          - rule: self.indexOf('/') <= 253
                            message: the prefix may have at most 253 characters
                      operator:
                        description: Equal (the default) compares the value; Exists takes any.
                        type: string
                        enum: ['', Equal, Exists]
                      value:
                        description: The taint's value, for Equal.
                        type: string
                        maxLength: 63
                        pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                      effect:
                        description: The taint's effect. Empty matches every effect.
                        type: string
                        enum: ['', NoSchedule, PreferNoSchedule, NoExecute]
                      tolerationSeconds:
                        description: How long a pod stays after a NoExecute taint appears.
                        type: integer
                        format: int64
                perUnit:
                  description: >-
                    The share of the host that comes with each unit: cpu, memory and hugepages-*. A claim is
                    granted it when it is bound, so editing it changes no hold.
                  type: object
                  maxProperties: 8
                  x-kubernetes-validations:
                    - rule: self.all(name, name in ['cpu', 'memory'] || name.matches('^hugepages-[0-9]{1,9}[KMG]i$'))
                      message: only cpu, memory and hugepages-SIZE, such as hugepages-1Gi, may be named
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{ type: integer }, { type: string }]
                    minimum: 0
                    pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'
                priorityClassName:
                  description: >-
                    The PriorityClass that admission gives to a consumer that stays within its shares, so that
                    kube-scheduler evicts the pods that have taken them.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                source:
                  description: How nodes advertise the units.
                  type: object
                  required: [devicePlugin]
                  properties:
                    devicePlugin:
                      description: The units are an extended resource in each node's allocatable.
                      type: object
                      required: [resourceName]
                      properties:
                        resourceName:
                          description: The extended resource, such as nvidia.com/L40S.
                          type: string
                          maxLength: 308
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                          x-kubernetes-validations:
                            - rule: "!self.startsWith('gpu.cozystack.io/')"
                              message: names under gpu.cozystack.io/ are budget keys; use the device plugin's resource name
                            - rule: "!self.contains('kubernetes.io/') && !self.startsWith('requests.')"
                              message: must be an extended resource, as a pod would request it
            status:
              description: What can be ordered now. Every tenant may read it, so it names no node and no tenant.
              type: object
              properties:
                free:
                  description: >-
                    Units on eligible nodes that are neither taken nor booked, and whose shares fit. 0 while the
                    resource is not managed, or the class is being deleted.
                  type: integer
                  format: int64
                  minimum: 0
                maxFreePerNode:
                  description: The most free units on one eligible node, and so the largest order that fits as things are.
                  type: integer
                  format: int64
                  minimum: 0
                conditions:
                  description: >-
                    LostCapacity, ResourceNameConflict, ResourceNameNotPermitted and ResourceNotManaged; and,
                    where their fields are set, PerUnitTooLarge, PriorityClassNotFound and CannotLend.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                        maxLength: 316
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        description: The cause, in one CamelCase word for programs.
                        type: string
                        maxLength: 1024
                        pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                      message:
                        description: The cause, for people.
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The generation of the object that was judged.
                        type: integer
                        format: int64
                        minimum: 0
