{{- define "gpu-ledger.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{/*
Takes the values that hold a security context. `helm upgrade --reuse-values` from a release that had no such
values leaves them out, and must not loosen the pods: hence the defaults here.
*/}}
{{- define "gpu-ledger.containerSecurity" -}}
{{- $strict := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
securityContext: {{ .securityContext | default $strict | toJson }}
{{- end -}}

{{/* Takes those values, and the default less its seccomp profile. */}}
{{- define "gpu-ledger.podSecurity" -}}
{{- $strict := set (last .) "seccompProfile" (dict "type" "RuntimeDefault") -}}
securityContext: {{ (first .).podSecurityContext | default $strict | toJson }}
{{- end -}}

{{/* Takes the root and the values that may name a class. */}}
{{- define "gpu-ledger.priority" -}}
{{- $own := and (first .).Values.priorityClass (include "gpu-ledger.name" (first .)) -}}
{{- with (last .).priorityClassName | default $own -}}
priorityClassName: {{ quote . }}
{{- end -}}
{{- end -}}

{{/* What the pods of every Deployment share. Takes the root and a component. */}}
{{- define "gpu-ledger.podSpec" -}}
{{- $values := (first .).Values -}}
{{ include "gpu-ledger.podSecurity" (list $values (dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532)) }}
{{ include "gpu-ledger.priority" (list (first .) $values) }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "gpu-ledger.selector" . | nindent 8 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the root, a component and a suffix for the name. */}}
{{- define "gpu-ledger.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gpu-ledger.metadata" (list (first .) (last .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "gpu-ledger.selector" (initial .) | nindent 6 }}
{{- end -}}

{{- define "gpu-ledger.agentProbes" -}}
ports:
  - { name: http, containerPort: 8889 }
livenessProbe:
  httpGet: { path: /healthz, port: http }
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: http }
  timeoutSeconds: 5
{{- end -}}
