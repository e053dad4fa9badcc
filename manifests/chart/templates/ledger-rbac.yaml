{{ include "gpu-ledger.identity" (list . .Release.Namespace "") }}
---
{{ include "gpu-ledger.leaseAccess" (list . "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "") | nindent 2 }}
rules:
  # What the ledger is built from.
  - apiGroups: ['']
    resources: [nodes, pods, namespaces, resourcequotas, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - { apiGroups: [gpu.cozystack.io], resources: [gpuclasses, gpuclaims, gpuclaimgroups, gpunodes], verbs: [get, list, watch] }
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances, kubevirts]
    verbs: [get, list, watch]
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get, list, watch] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch] }
  # Holds, grants, finalizers, template claims and groups' members.
  - { apiGroups: [gpu.cozystack.io], resources: [gpuclaims], verbs: [create, patch, delete] }
  - { apiGroups: [gpu.cozystack.io], resources: [gpuclaims/status, gpuclaimgroups/status, gpuclasses, gpuclasses/status], verbs: [patch] }
  # Nudges, pins and binds.
  - { apiGroups: [''], resources: [pods], verbs: [patch] }
  - { apiGroups: [''], resources: [pods/binding], verbs: [create] }
  - { apiGroups: [''], resources: [events], verbs: [create, patch] }
  - { apiGroups: [cozystack.io], resources: [workloads], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [gpu.cozystack.io], resources: [gpuhistories], verbs: [get, list, watch, create, update, delete] }
  # The scale-down guard and our taint, which must also be lifted once they are turned off. A policy narrows this.
  - { apiGroups: [''], resources: [nodes], verbs: [patch] }
  # What a quota shows as used of our keys. A policy narrows this.
  - { apiGroups: [''], resources: [resourcequotas/status], verbs: [patch] }
  # To explain why a Job has no pod.
  - { apiGroups: [batch], resources: [jobs], verbs: [get] }
  # Who may read /ledger and /metrics.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
  {{- if and .Values.admission.gate (eq .Values.mode "enforce") }}
  # A pin cannot be undone, so a launcher that is pinned to the wrong node is replaced.
  - { apiGroups: [''], resources: [pods], verbs: [delete] }
  - { apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [delete] }
  {{- end }}
  {{- if and .Values.evictions (eq .Values.mode "enforce") }}
  # Stopping a consumer at the end of its claim's term, and evicting a borrower. A policy narrows this.
  - { apiGroups: [''], resources: [pods], verbs: [delete] }
  - { apiGroups: [''], resources: [pods/status], verbs: [patch] }
  {{- end }}
  {{- if .Values.usageMonitor }}
  - { apiGroups: [cozystack.io], resources: [workloadmonitors], verbs: [get, list, watch, create, patch] }
  {{- end }}
  {{- if .Values.workloadMonitors.enabled }}
  - { apiGroups: [cozystack.io], resources: [workloadmonitors], verbs: [list, watch] }
  - { apiGroups: [cozystack.io], resources: [workloadmonitors/status], verbs: [patch] }
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [workloadmonitors.cozystack.io]
    verbs: [get]
  - { apiGroups: [''], resources: [services], verbs: [list, watch] }
  - { apiGroups: [cdi.kubevirt.io], resources: [datavolumes], verbs: [list, watch] }
  - { apiGroups: [objectstorage.k8s.io], resources: [bucketclaims], verbs: [list, watch] }
  {{- end }}
---
# For operators, and bound to nobody: these routes show every tenant's claims.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-reader") | nindent 2 }}
rules:
  - { nonResourceURLs: [/ledger, /explain, /metrics, /usage, /history], verbs: [get] }
