{{- if .Values.tenantRoles -}}
{{- $labels := .Values.tenantRoleLabels | default dict -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-admin") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    {{- with $labels.admin }}{{ toYaml . | nindent 4 }}{{ end }}
rules:
  # Not their status: that is the hold, or the grant.
  - apiGroups: [gpu.cozystack.io]
    resources: [gpuclaims, gpuclaimgroups]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-view") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
    {{- with $labels.view }}{{ toYaml . | nindent 4 }}{{ end }}
rules:
  - { apiGroups: [gpu.cozystack.io], resources: [gpuclaims, gpuclaimgroups], verbs: [get, list, watch] }
  {{- if .Values.crds.usage }}
  - { apiGroups: [cozystack.io], resources: [workloads, workloadmonitors], verbs: [get, list, watch] }
  {{- end }}
---
# Classes are cluster-scoped, so a tenant's RoleBinding could not grant this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-classes") | nindent 2 }}
rules:
  - { apiGroups: [gpu.cozystack.io], resources: [gpuclasses], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-classes") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "gpu-ledger.name" . }}-classes }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
{{- end }}
