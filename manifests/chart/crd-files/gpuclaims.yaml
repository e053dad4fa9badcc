apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuclaims.gpu.cozystack.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: gpu.cozystack.io
  scope: Namespaced
  names:
    kind: GPUClaim
    listKind: GPUClaimList
    plural: gpuclaims
    singular: gpuclaim
    categories: [gpu]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .status.nodeName
        - jsonPath: .status.phase
        - jsonPath: .spec.className
      additionalPrinterColumns:
        - { name: Class, type: string, jsonPath: .spec.className }
        - { name: Count, type: integer, jsonPath: .spec.count }
        - { name: Granted, type: integer, jsonPath: .status.allocation.count, priority: 1 }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Node, type: string, jsonPath: .status.nodeName }
        - { name: VMI, type: string, jsonPath: .status.attachedTo.vmi }
        - { name: Pod, type: string, jsonPath: .status.attachedTo.pod }
        - { name: Waiting, type: string, jsonPath: '.status.conditions[?(@.type=="Waiting")].reason' }
        - { name: Position, type: integer, jsonPath: .status.queuePosition, priority: 1 }
        - { name: From, type: string, jsonPath: .spec.startsAt }
        - { name: Until, type: string, jsonPath: .status.allocation.until }
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Waiting")].message
          priority: 1
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            GPUs of one class, held on one node whether or not anything runs on them. A VM or a pod uses
            them by naming the claim in its annotation gpu.cozystack.io/claims.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: >-
                self.spec.count == oldSelf.spec.count || !has(oldSelf.status) || !has(oldSelf.status.phase) ||
                oldSelf.status.phase == 'Pending' || has(oldSelf.status.allocation)
              message: count can be edited only while the claim is Pending or has a status.allocation
              fieldPath: .spec.count
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: What is asked for. Of this, count, endsAt, duration and lend can be edited.
              type: object
              required: [className, count]
              x-kubernetes-validations:
                - rule: self.className == oldSelf.className
                  message: className is immutable; create another claim
                - rule: >-
                    has(self.nodeSelector) == has(oldSelf.nodeSelector) &&
                    (!has(self.nodeSelector) || self.nodeSelector == oldSelf.nodeSelector)
                  message: nodeSelector is immutable; create another claim
                - rule: >-
                    has(self.startsAt) == has(oldSelf.startsAt) &&
                    (!has(self.startsAt) || self.startsAt == oldSelf.startsAt)
                  message: startsAt is immutable; create another claim
                - rule: '!has(self.endsAt) || !has(self.duration)'
                  message: set endsAt or duration, not both
                - rule: '!has(self.startsAt) || !has(self.endsAt) || self.endsAt > self.startsAt'
                  message: endsAt must be after startsAt
                  fieldPath: .endsAt
              properties:
                className:
                  description: The GPUClass to order from.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                count:
                  description: How many units to hold, all on one node.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                lend:
                  description: False keeps its GPUs empty while they are idle, in a class that lends.
                  type: boolean
                startsAt:
                  description: When the term begins, such as 2030-01-07T09:00:00Z. Absent or past, now. Immutable.
                  type: string
                  format: date-time
                  maxLength: 40
                  pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$'
                endsAt:
                  description: When the term ends, and the claim's consumer is stopped.
                  type: string
                  format: date-time
                  maxLength: 40
                  pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$'
                duration:
                  description: In place of endsAt, how long the term lasts from the first hold, such as 90m or 336h.
                  type: string
                  minLength: 2
                  maxLength: 24
                  pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                  x-kubernetes-validations:
                    - rule: self.matches('[1-9]')
                      message: a duration must be positive
                nodeSelector:
                  description: Labels that the node must have, beside those that the class asks for.
                  type: object
                  maxProperties: 32
                  x-kubernetes-validations:
                    - rule: self.all(key, size(key) > 0 && size(key) <= 317)
                      message: a label's key has 1 to 317 characters
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
            status:
              description: Where the units are held and who uses them. The ledger is rebuilt from this.
              type: object
              properties:
                phase:
                  description: >-
                    Pending holds nothing yet. Bound is held and idle. Attached is held and in use. Lost holds
                    nothing because its node cannot serve it, and still counts against budgets. Booked is confirmed
                    for a term that has yet to begin. Expired is final, and keeps nothing.
                  type: string
                  enum: [Pending, Booked, Bound, Attached, Lost, Expired]
                nodeName:
                  description: The node on which the units are held or booked. A Lost claim keeps its last one.
                  type: string
                  maxLength: 253
                allocation:
                  description: >-
                    What is granted, as against what the spec asks for. This is what counts against the node
                    and against budgets, and what is billed. A Pending claim has none. A hold that is stored
                    without one is granted its spec.
                  type: object
                  required: [count]
                  properties:
                    count:
                      description: How many units.
                      type: integer
                      format: int32
                      minimum: 1
                      maximum: 2147483647
                    from:
                      description: When the term begins, for a claim with dates.
                      type: string
                      format: date-time
                    until:
                      description: When it ends.
                      type: string
                      format: date-time
                    resizedAt:
                      description: When the count last changed.
                      type: string
                      format: date-time
                    resources:
                      description: The share of the host that is held with the units, for all of them together.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{ type: integer }, { type: string }]
                        minimum: 0
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'
                lastRun:
                  description: >-
                    What limited the nodes of the last pod that the claim covered. Every move honours it. It is
                    empty for a hold that an earlier release stored.
                  type: object
                  properties:
                    consumer:
                      description: Whose pod it was, as vm/NAME, vmi/NAME or pod/NAME.
                      type: string
                    nodeSelector:
                      description: The pod's node selector.
                      type: object
                      additionalProperties: { type: string }
                    nodeSelectorTerms:
                      description: The terms of the pod's required node affinity.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: The names of the pod's PersistentVolumeClaims.
                      type: array
                      x-kubernetes-list-type: atomic
                      items: { type: string }
                    requests:
                      description: The pod's requests of CPU, memory and huge pages.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{ type: integer }, { type: string }]
                        minimum: 0
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'
                    template:
                      description: The VirtualMachine's template at the time. A part that has been edited since wins.
                      type: object
                      required: [affinity, volumes, resources]
                      properties:
                        selectorKeys:
                          description: The keys of its node selector.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: { type: string }
                        affinity:
                          description: A digest of its required node affinity.
                          type: string
                        volumes:
                          description: A digest of its volumes.
                          type: string
                        resources:
                          description: A digest of its CPU and memory.
                          type: string
                    incomplete:
                      description: >-
                        Set if the selector, terms and volumes were too large to keep. The hold then moves only
                        when its node is lost.
                      type: boolean
                attachedTo:
                  description: The consumer, in the claim's namespace.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.vmi) != has(self.pod)
                      message: exactly one of vmi and pod must be set
                  properties:
                    vmi:
                      description: The name of the VirtualMachineInstance.
                      type: string
                      maxLength: 253
                    pod:
                      description: The name of the plain pod.
                      type: string
                      maxLength: 253
                    uid:
                      description: The consumer's UID, which tells one start of a VM from the next.
                      type: string
                    podUID:
                      description: The UID of the one pod whose units the claim covers.
                      type: string
                boundAt:
                  description: When the claim was last bound to a node.
                  type: string
                  format: date-time
                edit:
                  description: The latest edit of the spec, from which what is not granted yet has its age in the queue.
                  type: object
                  required: [generation, at]
                  properties:
                    generation:
                      description: The claim's metadata.generation after the edit.
                      type: integer
                      format: int64
                    at:
                      description: When gpu-ledger first saw it.
                      type: string
                      format: date-time
                fence:
                  description: A new leader changes it, so that the late writes of the one before conflict.
                  type: string
                heldSince:
                  description: When the present hold began. A move does not change it.
                  type: string
                  format: date-time
                intervals:
                  description: >-
                    The claim's latest intervals, oldest first, which gpu-ledger copies to the usage history.
                    `gpu-ledger history` shows them all.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [id, count, node, state, start]
                    properties:
                      id:
                        description: The object's UID, for a pod also the resource name, and the interval's place in that series.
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
                      booked:
                        description: It is time for which the claim was booked, and held nothing yet.
                        type: boolean
                      estimated:
                        description: The end is only the time at which gpu-ledger noticed.
                        type: boolean
                      merged:
                        description: It stands for several intervals, whose detail was given up.
                        type: boolean
                move:
                  description: >-
                    A placement that is being written. Its units are kept on both nodes until it is whole, and
                    after a restart it is finished before anything else is decided.
                  type: object
                  required: [nodeName, members]
                  properties:
                    nodeName:
                      description: The node that the members are going to.
                      type: string
                      maxLength: 253
                    members:
                      description: The claims of this namespace that go together.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [name, uid]
                        properties:
                          name:
                            description: The claim's name.
                            type: string
                            maxLength: 253
                          uid:
                            description: The claim's UID.
                            type: string
                          from:
                            description: The node that it leaves, if it held units on one.
                            type: string
                            maxLength: 253
                rejectedNodes:
                  description: >-
                    Nodes on which kube-scheduler refused the consumer's pinned pod, or kubelet failed two of
                    its pods. Placement skips them.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [nodeName]
                  items:
                    type: object
                    required: [nodeName, reason, until]
                    properties:
                      nodeName:
                        description: The node.
                        type: string
                        maxLength: 253
                      reason:
                        description: The scheduler's message, or kubelet's reason and message.
                        type: string
                      until:
                        description: When the node may be tried again.
                        type: string
                        format: date-time
                      nodeState:
                        description: >-
                          A digest of the node's allocatable, taints and Ready condition. The rejection ends
                          early when they change.
                        type: string
                queuePosition:
                  description: >-
                    Its place among those that wait for room in its class, from 1. Only the first 20 have one,
                    and it lags by a few seconds.
                  type: integer
                  format: int32
                  minimum: 1
                conditions:
                  description: >-
                    Ready is True while the claim holds its units. Waiting is present only while the claim
                    or its consumer waits, and says for what. Startable is present, and False, only while
                    the owner of an idle claim could not start on it. Booked is True once a term with a start is
                    confirmed.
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
