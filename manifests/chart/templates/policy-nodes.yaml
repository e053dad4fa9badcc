# RBAC cannot limit a patch to some annotations, and a node's labels and taints decide what runs there.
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
  validations:
    - expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [object, oldObject].all(version, version.metadata.?annotations.orValue({}).all(key,
        key in ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'gpu.cozystack.io/scale-down-guard',
        'karpenter.sh/do-not-disrupt', 'gpu.cozystack.io/disruption-guard'] ||
        object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
      reason: Forbidden
      message: gpu-ledger may change only a node's scale-down annotations
---
{{ include "gpu-ledger.policyBinding" (list . "-nodes" "enforce") }}
