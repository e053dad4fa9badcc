# RBAC cannot limit a patch to some annotations and one taint, and a node's labels and taints decide what runs there.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-nodes") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [UPDATE] }
  matchConditions:
    - name: by-us
      expression: {{ include "gpu-ledger.cel.byUs" . | quote }}
  variables:
    - name: reclaiming
      expression: "'gpu.cozystack.io/reclaiming'"
    - name: taints
      expression: '[object, oldObject].map(version, version.spec.?taints.orValue([]))'
  validations:
    - expression: >-
        variables.taints[0].filter(taint, taint.key != variables.reclaiming) ==
        variables.taints[1].filter(taint, taint.key != variables.reclaiming) &&
        variables.taints[0].all(taint, taint in variables.taints[1]
        {{- if .Values.evictions }} || taint.effect == 'NoSchedule'{{ end }})
      reason: Forbidden
      message: gpu-ledger may change no taint but gpu.cozystack.io/reclaiming, and add that only with the value evictions
    - expression: >-
        [object, oldObject].all(version, dyn(version.spec).all(field,
        field == 'taints' || dyn(object.spec)[?field] == dyn(oldObject.spec)[?field])) &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [object, oldObject].all(version, version.metadata.?annotations.orValue({}).all(key,
        key in ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'gpu.cozystack.io/scale-down-guard',
        'karpenter.sh/do-not-disrupt', 'gpu.cozystack.io/disruption-guard'] ||
        object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
      reason: Forbidden
      message: gpu-ledger may change only a node's scale-down annotations and its own taint
---
{{ include "gpu-ledger.policyBinding" (list . "-nodes" "enforce") }}
