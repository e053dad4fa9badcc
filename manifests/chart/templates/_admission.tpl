{{/*
CEL. Every optional field is guarded, since an error here would refuse pods that are none of our business.
An extended resource always has a limit, and charts often set it to 0 to mean "no GPU".
*/}}
{{- define "gpu-ledger.cel.asksForGpus" -}}
((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([]))
.map(c, dyn(c).?resources.?limits.orValue({})) + [dyn(object.spec).?overhead.orValue({})])
.exists(limits, {{ toJson .Values.gpuResources }}.exists(name, name in limits && string(limits[name]) != '0'))
{{- end -}}

{{- define "gpu-ledger.cel.namesClaims" -}}
('gpu.cozystack.io/claims' in object.metadata.?annotations.orValue({}))
{{- end -}}

{{/* Takes CEL for a pod, a VMI or a VM's template. */}}
{{- define "gpu-ledger.cel.borrows" -}}
({{ . }}.metadata.?annotations[?'gpu.cozystack.io/borrow'].orValue('') == 'true')
{{- end -}}

{{- define "gpu-ledger.borrowValues" -}}
the annotation gpu.cozystack.io/borrow must be "true" or "false", in lower case
{{- end -}}

{{/* For `rawGpus: forbidden`. Takes the root, and CEL for what is let through whatever its namespace. */}}
{{- define "gpu-ledger.rawGpusValidation" -}}
{{- $root := first . -}}
{{- $borrows := include "gpu-ledger.cel.borrows" "object" -}}
- expression: >-
    {{ last . }} ||
    {{- if $root.Values.evictions }}
    ({{ $borrows }} && namespaceObject.metadata.?labels[?'gpu.cozystack.io/may-borrow'].orValue('') == 'true') ||
    {{- end }}
    request.namespace in {{ toJson ($root.Values.rawGpuNamespaces | default list) }}
  reason: Forbidden
  messageExpression: >-
    'GPUs without a claim are forbidden here; ' + (
    !(object.metadata.?annotations[?'gpu.cozystack.io/borrow'].orValue('true') in ['true', 'false']) ?
    '{{ include "gpu-ledger.borrowValues" . }}' : {{ $borrows }} ?
    {{- if $root.Values.evictions }}
    'borrowing needs the label gpu.cozystack.io/may-borrow=true on the namespace' :
    {{- else }}
    'borrowing needs the chart value evictions: true' :
    {{- end }}
    'name a GPUClaim in the annotation gpu.cozystack.io/claims')
{{- end -}}

{{/* The label in which the webhook notes the longest grace of a pod that we may have to evict. */}}
{{- define "gpu-ledger.maxGraceLabel" -}}
gpu.cozystack.io/max-grace-seconds
{{- end -}}

{{/*
Takes CEL for the pod, and for its optional DeleteOptions. A pod's own grace always passes, or a tenant
could write the label itself and so keep its pod from being preempted.
*/}}
{{- define "gpu-ledger.graceValidation" -}}
variables:
  - name: most
    expression: {{ first . }}.metadata.labels['{{ include "gpu-ledger.maxGraceLabel" . }}']
  - name: asked
    expression: {{ last . }}.?gracePeriodSeconds.orValue(0)
validations:
  - expression: >-
      variables.asked <= {{ first . }}.spec.?terminationGracePeriodSeconds.orValue(0) ||
      !variables.most.matches('^[0-9]{1,12}$') || variables.asked <= int(variables.most)
    reason: Forbidden
    messageExpression: >-
      'the GPUs of this pod are ' + ({{ include "gpu-ledger.cel.borrows" (first .) }} ? 'borrowed' : 'held for a term') +
      ', so its grace period may be at most ' + string(variables.most) + ' seconds'
{{- end -}}

{{/* The annotations that say where we put a pod. */}}
{{- define "gpu-ledger.cel.marks" -}}
['gpu.cozystack.io/pinned-to', 'gpu.cozystack.io/bound-by']
{{- end -}}

{{- define "gpu-ledger.cel.byUs" -}}
(request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "gpu-ledger.name" . }}')
{{- end -}}

{{- define "gpu-ledger.cel.byKubeVirt" -}}
{{- with .Values.admission.kubevirtServiceAccount -}}
(request.userInfo.username == 'system:serviceaccount:{{ .namespace }}:{{ .name }}')
{{- end -}}
{{- end -}}

{{/* A static pod runs whether or not its mirror is admitted, and without the mirror nobody counts it. */}}
{{- define "gpu-ledger.cel.isMirror" -}}
('system:nodes' in request.userInfo.?groups.orValue([]) && 'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))
{{- end -}}

{{- define "gpu-ledger.namespaceSelector" -}}
{{- with .Values.admission.exemptNamespaces -}}
namespaceSelector:
  matchExpressions:
    - { key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }} }
{{- end -}}
{{- end -}}

{{- define "gpu-ledger.failurePolicy" -}}
failurePolicy: {{ eq .Values.mode "enforce" | ternary "Fail" "Ignore" }}
{{- end -}}

{{/* Takes the root, the policy's suffix and its mode. */}}
{{- define "gpu-ledger.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "gpu-ledger.clusterMetadata" (initial .) | nindent 2 }}
spec:
  policyName: {{ include "gpu-ledger.name" (first .) }}{{ index . 1 }}
  validationActions: {{ eq (last .) "enforce" | ternary "[Deny]" "[Warn, Audit]" }}
{{- end -}}

{{- define "gpu-ledger.webhookMetadata" -}}
{{ include "gpu-ledger.clusterMetadata" (list . "") }}
{{- if eq .Values.certificates.source "cert-manager" }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "gpu-ledger.name" . }}
{{- end }}
{{- end -}}

{{/* Takes the root and the last step of the path. */}}
{{- define "gpu-ledger.webhook" -}}
{{- $root := first . -}}
name: {{ last . }}.gpu.cozystack.io
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service:
    namespace: {{ $root.Release.Namespace | quote }}
    name: {{ include "gpu-ledger.name" $root }}
    port: {{ $root.Values.service.port }}
    path: /admission/{{ last . }}
  {{- if eq $root.Values.certificates.source "helm" }}
  caBundle: {{ index (include "gpu-ledger.certificates" $root | fromJson) "-tls" "ca.crt" }}
  {{- end }}
{{- end -}}
