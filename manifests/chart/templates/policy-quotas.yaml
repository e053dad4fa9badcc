# RBAC cannot limit a patch to some keys, and a quota's status is what the API server enforces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-quotas") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [resourcequotas/status], operations: [UPDATE] }
  matchConditions:
    - name: by-us
      expression: {{ include "gpu-ledger.cel.byUs" . | quote }}
  variables:
    - name: status
      expression: dyn(object).?status.orValue({})
    - name: oldStatus
      expression: dyn(oldObject).?status.orValue({})
  validations:
    - expression: >-
        variables.status.?hard == variables.oldStatus.?hard &&
        [variables.status, variables.oldStatus].all(version, version.?used.orValue({}).all(key,
        key.startsWith('gpu.cozystack.io/') || variables.status.?used[?key] == variables.oldStatus.?used[?key]))
      reason: Forbidden
      message: gpu-ledger may change only what a quota shows as used of the keys under gpu.cozystack.io/
---
{{ include "gpu-ledger.policyBinding" (list . "-quotas" "enforce") }}
