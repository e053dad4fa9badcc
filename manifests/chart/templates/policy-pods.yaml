{{- $schedulers := .Values.scheduler.otherNames | default list -}}
{{- $takenOver := .Values.scheduler.takeOverFrom | default list -}}
{{- range $takenOver -}}
{{- if ne $.Values.scheduler.mode "bundled" -}}
{{- fail "scheduler.takeOverFrom needs scheduler.mode: bundled" -}}
{{- else if has . $schedulers -}}
{{- fail (print . " is in both scheduler.takeOverFrom and scheduler.otherNames; choose one") -}}
{{- end -}}
{{- end -}}
{{- if eq .Values.scheduler.mode "bundled" -}}
{{- $schedulers = prepend $schedulers (print (include "gpu-ledger.name" .) "-scheduler") -}}
{{- end -}}
{{- /* Observe mode reroutes nothing, and enforce mode would have rerouted these, not refused them. */ -}}
{{- if or (eq .Values.scheduler.mode "external") (eq .Values.mode "observe") -}}
{{- $schedulers = concat (list "default-scheduler") $schedulers $takenOver -}}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-pods") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
  matchConditions:
    - name: not-a-mirror
      expression: {{ print "!" (include "gpu-ledger.cel.isMirror" .) | quote }}
    - name: gpu-pod
      expression: >-
        {{- include "gpu-ledger.cel.asksForGpus" . | nindent 8 }}
  variables:
    - name: byKubeVirt
      expression: {{ include "gpu-ledger.cel.byKubeVirt" . | quote }}
    - name: migrationTarget
      expression: "'kubevirt.io/migrationJobUID' in object.metadata.?labels.orValue({})"
  validations:
    - expression: object.spec.?nodeName.orValue('') == ''
      reason: Forbidden
      message: a GPU pod may not set spec.nodeName, which skips the scheduler; use a nodeSelector on kubernetes.io/hostname
    - expression: {{ printf "object.spec.schedulerName in %s" (toJson $schedulers) | quote }}
      reason: Forbidden
      message: a GPU pod may use only a scheduler that asks gpu-ledger; leave spec.schedulerName out
    - expression: >-
        variables.byKubeVirt ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'VirtualMachineInstance')
      reason: Forbidden
      message: only KubeVirt (the chart's admission.kubevirtServiceAccount) may create a GPU pod that a VirtualMachineInstance owns
    - expression: variables.byKubeVirt || !variables.migrationTarget
      reason: Forbidden
      message: only KubeVirt may create a GPU pod with the label kubevirt.io/migrationJobUID
    {{- if eq .Values.rawGpus "forbidden" }}
    {{- $notRaw := print (include "gpu-ledger.cel.namesClaims" .) " || variables.migrationTarget" }}
    {{- include "gpu-ledger.rawGpusValidation" (list . $notRaw) | nindent 4 }}
    {{- end }}
---
{{ include "gpu-ledger.policyBinding" (list . "-pods" .Values.mode) }}
---
# What was checked when the pod was created may not be slipped in afterwards.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-pod-updates") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [UPDATE] }
  matchConditions:
    - name: gpu-pod-or-consumer
      expression: >-
        [object, oldObject].exists(version, 'gpu.cozystack.io/claims' in version.metadata.?annotations.orValue({})) ||
        {{- include "gpu-ledger.cel.asksForGpus" . | nindent 8 }}
    - name: not-kubevirt
      expression: {{ print "!" (include "gpu-ledger.cel.byKubeVirt" .) | quote }}
  variables:
    - name: oldClaims
      expression: oldObject.metadata.?annotations[?'gpu.cozystack.io/claims']
  validations:
    # We may evict no pod without it, so a pod that lost it would outlive its claim's term.
    - expression: >-
        object.metadata.?annotations[?'gpu.cozystack.io/claims'] == variables.oldClaims ||
        ({{ if .Values.evictions }}!variables.oldClaims.hasValue() && {{ end }}oldObject.spec.?nodeName.orValue('') != '')
      reason: Forbidden
      message: the annotation gpu.cozystack.io/claims of a pod cannot change; create the pod again
    {{- $label := include "gpu-ledger.maxGraceLabel" . }}
    - expression: object.metadata.?labels[?'{{ $label }}'] == oldObject.metadata.?labels[?'{{ $label }}']
      reason: Forbidden
      message: the label {{ $label }} of a pod cannot change; create the pod again
    - expression: >-
        object.metadata.?ownerReferences.orValue([]).all(owner, owner.kind != 'VirtualMachineInstance' ||
        oldObject.metadata.?ownerReferences.orValue([]).exists(old, old.kind == owner.kind && old.uid == owner.uid))
      reason: Forbidden
      message: only KubeVirt may make a VirtualMachineInstance the owner of a GPU pod
    - expression: >-
        !('kubevirt.io/migrationJobUID' in object.metadata.?labels.orValue({})) ||
        'kubevirt.io/migrationJobUID' in oldObject.metadata.?labels.orValue({})
      reason: Forbidden
      message: only KubeVirt may give a GPU pod the label kubevirt.io/migrationJobUID
    # The ledger reserves a pinned pod's GPUs, also those beyond its claims. A new pod loses these in the webhook.
    - expression: >-
        {{ include "gpu-ledger.cel.byUs" . }} ||
        {{ include "gpu-ledger.cel.marks" . }}.all(key,
        object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
      reason: Forbidden
      message: only gpu-ledger may set, change or remove the annotations gpu.cozystack.io/pinned-to and gpu.cozystack.io/bound-by
---
{{ include "gpu-ledger.policyBinding" (list . "-pod-updates" .Values.mode) }}
