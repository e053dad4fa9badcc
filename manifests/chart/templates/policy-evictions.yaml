{{- $label := include "gpu-ledger.maxGraceLabel" . -}}
# RBAC cannot limit a verb to some pods. We may patch any pod, so we must not be able to make one name claims.
# Nobody can make one borrow: see policy-borrowers.yaml.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-evictions") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE, DELETE] }
      # A Binding's annotations are copied to its pod.
      - { apiGroups: [''], apiVersions: [v1], resources: [pods/binding], operations: [CREATE] }
  matchConditions:
    - name: by-us
      expression: {{ include "gpu-ledger.cel.byUs" . | quote }}
  variables:
    - name: oldClaims
      expression: "oldObject == null ? optional.none() : oldObject.metadata.?annotations[?'gpu.cozystack.io/claims']"
  validations:
    - expression: >-
        (request.operation != 'DELETE' && request.?subResource.orValue('') != 'status') ||
        variables.oldClaims.hasValue() || {{ include "gpu-ledger.cel.borrows" "oldObject" }}
      reason: Forbidden
      message: gpu-ledger may delete a pod, or change its status, only if the pod names claims or borrows
    - expression: object == null || object.metadata.?annotations[?'gpu.cozystack.io/claims'] == variables.oldClaims
      reason: Forbidden
      message: gpu-ledger may not change which claims a pod names
---
{{ include "gpu-ledger.policyBinding" (list . "-evictions" "enforce") }}
---
# kubelet does not shorten a grace that has begun, so a long one would outlast a claim's term or a loan's notice.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-delete-grace") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    objectSelector:
      matchExpressions: [{ key: {{ $label }}, operator: Exists }]
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE] }
  matchConditions:
    - name: not-us
      expression: {{ print "!" (include "gpu-ledger.cel.byUs" .) | quote }}
  {{- include "gpu-ledger.graceValidation" (list "oldObject" "request.?options") | nindent 2 }}
---
{{ include "gpu-ledger.policyBinding" (list . "-delete-grace" .Values.mode) }}
---
# An Eviction deletes a pod without passing the policy above, and does not show the pod. So the pods that have
# the label, in the Eviction's namespace, are this policy's parameters.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-eviction-grace") | nindent 2 }}
spec:
  # An API server that has yet to list the pods must not refuse every drain.
  failurePolicy: Ignore
  paramKind: { apiVersion: v1, kind: Pod }
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE] }
  matchConditions:
    - name: this-pod
      expression: params != null && params.metadata.name == request.name
  {{- include "gpu-ledger.graceValidation" (list "params" "dyn(object).?deleteOptions") | nindent 2 }}
---
{{ include "gpu-ledger.policyBinding" (list . "-eviction-grace" .Values.mode) }}
  paramRef:
    selector:
      matchExpressions: [{ key: {{ $label }}, operator: Exists }]
    parameterNotFoundAction: Allow
