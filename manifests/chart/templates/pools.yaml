{{- if and .Values.fabric.pools (not .Values.fabric.driver) -}}
{{- fail "fabric.pools needs fabric.driver" -}}
{{- end -}}
{{- if .Values.fabric.driver -}}
{{- if eq .Values.fabric.driver .Values.agent.driver -}}
{{- fail "fabric.driver must differ from agent.driver" -}}
{{- end -}}
{{- $name := print (include "gpu-ledger.name" .) "-pools" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gpu-ledger.metadata" (list . "-pools") | nindent 2 }}
data:
  pools.yaml: |
    {{- dict "pools" (.Values.fabric.pools | default dict) | toYaml | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gpu-ledger.metadata" (list . "-pools") | nindent 2 }}
spec:
  # Two publishers would undo each other's writes.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "gpu-ledger.selector" (list . "pools") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpu-ledger.selector" (list . "pools") | nindent 8 }}
      annotations: {{ toJson (.Values.podAnnotations | default dict) }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpu-ledger.podSpec" (list . "pools") | nindent 6 }}
      containers:
        - name: pools
          {{- include "gpu-ledger.image" . | nindent 10 }}
          args:
            - agent
            - --driver={{ .Values.fabric.driver }}
            - --pools=/etc/gpu-ledger/pools/pools.yaml
            - --listen=:8889
            - --log-level={{ .Values.logLevel }}
          {{- include "gpu-ledger.agentProbes" . | nindent 10 }}
          resources: {{ toJson .Values.fabric.resources }}
          {{- include "gpu-ledger.containerSecurity" .Values | nindent 10 }}
          volumeMounts:
            - { name: pools, mountPath: /etc/gpu-ledger/pools, readOnly: true }
      volumes:
        - name: pools
          configMap: { name: {{ $name }} }
---
{{ include "gpu-ledger.identity" (list . .Release.Namespace "-pools") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-pools") | nindent 2 }}
rules:
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [get, list, watch, create, update, delete] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-pools") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [resource.k8s.io], apiVersions: ['*'], resources: [resourceslices], operations: ['*'] }
  matchConditions:
    - name: by-the-publisher
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  validations:
    - expression: >-
        [dyn(object), dyn(oldObject)].all(version, version == null ||
        (version.spec.driver == {{ quote .Values.fabric.driver }} && !has(version.spec.nodeName)))
      reason: Forbidden
      message: the pools publisher may write only the ResourceSlices of its own driver that belong to no node
---
{{ include "gpu-ledger.policyBinding" (list . "-pools" "enforce") }}
{{- end }}
