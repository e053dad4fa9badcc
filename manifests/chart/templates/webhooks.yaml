apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "gpu-ledger.webhookMetadata" . | nindent 2 }}
webhooks:
  - {{ include "gpu-ledger.webhook" (list . "pods") | indent 4 | trim }}
    {{- include "gpu-ledger.failurePolicy" . | nindent 4 }}
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    timeoutSeconds: {{ .Values.admission.timeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
    matchConditions:
      - name: not-a-mirror
        expression: {{ print "!" (include "gpu-ledger.cel.isMirror" .) | quote }}
      - name: ours
        expression: >-
          {{- include "gpu-ledger.cel.namesClaims" . | nindent 10 }} ||
          {{- /* A raw pod needs us only to be routed, to lose the marks that it was restored with, or to borrow. */}}
          {{- if not (and (eq .Values.scheduler.mode "bundled") (eq .Values.mode "enforce")) }}
          ({{ include "gpu-ledger.cel.borrows" "object" }} ||
          {{ include "gpu-ledger.cel.marks" . }}.exists(key, key in object.metadata.?annotations.orValue({}))) &&
          {{- end }}
          {{- include "gpu-ledger.cel.asksForGpus" . | nindent 10 }}
  {{- $selector := .Values.admission.vmClaimNamespaces | default dict }}
  {{- if or $selector.matchLabels $selector.matchExpressions }}
  # It comes first, so that the next one finds the claims that it adds.
  - {{ include "gpu-ledger.webhook" (list . "vm-claims") | indent 4 | trim }}
    {{- include "gpu-ledger.failurePolicy" . | nindent 4 }}
    {{- $exempt := include "gpu-ledger.namespaceSelector" . | fromYaml | dig "namespaceSelector" "matchExpressions" list }}
    namespaceSelector:
      matchLabels: {{ $selector.matchLabels | default dict | toJson }}
      matchExpressions: {{ concat ($selector.matchExpressions | default list) $exempt | default list | toJson }}
    timeoutSeconds: {{ .Values.admission.timeoutSeconds }}
    rules:
      - { apiGroups: [kubevirt.io], apiVersions: [v1], resources: [virtualmachineinstances], operations: [CREATE] }
  {{- end }}
  - {{ include "gpu-ledger.webhook" (list . "vmis") | indent 4 | trim }}
    {{- include "gpu-ledger.failurePolicy" . | nindent 4 }}
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    timeoutSeconds: {{ .Values.admission.timeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - { apiGroups: [kubevirt.io], apiVersions: [v1], resources: [virtualmachineinstances], operations: [CREATE] }
    matchConditions:
      - name: names-claims
        expression: {{ include "gpu-ledger.cel.namesClaims" . | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "gpu-ledger.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- range $path, $resource := dict "claims" "gpuclaims" "groups" "gpuclaimgroups" }}
  - {{ include "gpu-ledger.webhook" (list $ $path) | indent 4 | trim }}
    # It only ever warns.
    failurePolicy: Ignore
    timeoutSeconds: {{ min 3 $.Values.admission.timeoutSeconds }}
    rules:
      - { apiGroups: [gpu.cozystack.io], apiVersions: [v1alpha1], resources: [{{ $resource }}], operations: [CREATE] }
    # Template claims and groups' members are no orders of their own.
    matchConditions:
      - name: not-us
        expression: {{ print "!" (include "gpu-ledger.cel.byUs" $) | quote }}
  {{- end }}
