apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuclaimgroups.gpu.cozystack.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: gpu.cozystack.io
  scope: Namespaced
  names:
    kind: GPUClaimGroup
    listKind: GPUClaimGroupList
    plural: gpuclaimgroups
    singular: gpuclaimgroup
    categories: [gpu]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .status.phase
        - jsonPath: .spec.className
      additionalPrinterColumns:
        - { name: Class, type: string, jsonPath: .spec.className }
        - { name: Count, type: integer, jsonPath: .spec.count }
        - { name: Replicas, type: integer, jsonPath: .spec.replicas }
        - { name: Ready, type: integer, jsonPath: .status.readyReplicas }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Domain, type: string, jsonPath: .status.domain }
        - { name: Waiting, type: string, jsonPath: '.status.conditions[?(@.type=="Waiting")].reason' }
        - { name: Position, type: integer, jsonPath: .status.queuePosition }
        - { name: From, type: string, jsonPath: .spec.startsAt, priority: 1 }
        - { name: Until, type: string, jsonPath: .status.allocation.until }
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Waiting")].message
          priority: 1
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            GPUClaims that are granted together or not at all, on nodes of one domain. The pods of an indexed
            Job or a StatefulSet use them with claimPerReplica in their annotation gpu.cozystack.io/claims.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata:
              type: object
              properties:
                # It is the value of a label on each member.
                name: { type: string, maxLength: 63 }
            spec:
              description: What is asked for. Of this, only endsAt, duration and lend can be edited.
              type: object
              required: [className, count, replicas]
              x-kubernetes-validations:
                - rule: self.className == oldSelf.className
                  message: className is immutable; create another group
                - rule: self.count == oldSelf.count
                  message: count is immutable; create another group
                - rule: self.replicas == oldSelf.replicas
                  message: replicas is immutable; create another group
                - rule: >-
                    has(self.topologyKey) == has(oldSelf.topologyKey) &&
                    (!has(self.topologyKey) || self.topologyKey == oldSelf.topologyKey)
                  message: topologyKey is immutable; create another group
                - rule: >-
                    has(self.nodeSelector) == has(oldSelf.nodeSelector) &&
                    (!has(self.nodeSelector) || self.nodeSelector == oldSelf.nodeSelector)
                  message: nodeSelector is immutable; create another group
                - rule: >-
                    has(self.startsAt) == has(oldSelf.startsAt) &&
                    (!has(self.startsAt) || self.startsAt == oldSelf.startsAt)
                  message: startsAt is immutable; create another group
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
                  description: How many units each member holds, all on one node. Members may share a node.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                replicas:
                  description: How many members. They are the GPUClaims NAME-0, NAME-1 and so on.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 256
                topologyKey:
                  description: A node label, such as example.com/rack. All the members' nodes have the same value of it.
                  type: string
                  maxLength: 317
                  pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                lend:
                  description: False keeps its members' GPUs empty while they are idle, in a class that lends.
                  type: boolean
                startsAt:
                  description: When the term begins, such as 2030-01-07T09:00:00Z. Absent or past, now. Immutable.
                  type: string
                  format: date-time
                  maxLength: 40
                  pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$'
                endsAt:
                  description: When the term ends, and the members' consumers are stopped.
                  type: string
                  format: date-time
                  maxLength: 40
                  pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$'
                duration:
                  description: In place of endsAt, how long the term lasts from the grant, such as 90m or 336h.
                  type: string
                  minLength: 2
                  maxLength: 24
                  pattern: '^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$'
                  x-kubernetes-validations:
                    - rule: self.matches('[1-9]')
                      message: a duration must be positive
                nodeSelector:
                  description: Labels that the nodes must have, beside those that the class asks for.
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
              description: The grant, which its members follow, and how they are.
              type: object
              properties:
                phase:
                  description: >-
                    Pending holds nothing. Booked is confirmed for a term that has yet to begin. Bound is granted.
                    Degraded has a member without GPUs, while the others keep theirs. Expired is final.
                  type: string
                  enum: [Pending, Booked, Bound, Degraded, Expired]
                readyReplicas:
                  description: How many members hold their GPUs.
                  type: integer
                  format: int32
                  minimum: 0
                domain:
                  description: The value of topologyKey on its nodes.
                  type: string
                  maxLength: 63
                grantedAt:
                  description: When it was granted.
                  type: string
                  format: date-time
                allocation:
                  description: What each member is granted.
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
                      description: When the term begins, for a group with dates.
                      type: string
                      format: date-time
                    until:
                      description: When it ends.
                      type: string
                      format: date-time
                    booked:
                      description: Whether the start had yet to come when it was granted.
                      type: boolean
                    resources:
                      description: The share of the host that is held with the units, for all of them together.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{ type: integer }, { type: string }]
                        minimum: 0
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'
                members:
                  description: Each member, with the node that it was granted or has moved to.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name, uid, nodeName]
                    properties:
                      name:
                        description: The GPUClaim's name.
                        type: string
                        maxLength: 253
                      uid:
                        description: Its UID.
                        type: string
                        maxLength: 128
                      nodeName:
                        description: Its node.
                        type: string
                        maxLength: 253
                queuePosition:
                  description: >-
                    Its place among those that wait for room in its class, from 1. Only the first 20 have one,
                    and it lags by a few seconds.
                  type: integer
                  format: int32
                  minimum: 1
                fence:
                  description: A new leader changes it, so that its predecessor's late writes conflict.
                  type: string
                  maxLength: 64
                conditions:
                  description: >-
                    Ready is True while every member holds its units. Waiting is present only while the group, a
                    member or an edit waits, and says for what.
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
