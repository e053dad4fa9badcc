{{- if (.Values.networkPolicy | default dict).enabled }}
{{- $from := .Values.networkPolicy.from }}
{{- $ports := dict "ledger" "https" }}
{{- if eq .Values.scheduler.mode "bundled" }}{{ $_ := set $ports "scheduler" "" }}{{ end }}
{{- if .Values.agent.enabled }}{{ $_ := set $ports "agent" "http" }}{{ end }}
{{- if .Values.fabric.driver }}{{ $_ := set $ports "pools" "http" }}{{ end }}
{{- range $component, $port := $ports }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: {{ eq $component "agent" | ternary (include "gpu-ledger.agentNamespace" $) $.Release.Namespace | quote }}
  {{- include "gpu-ledger.clusterMetadata" (list $ (print "-" $component)) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gpu-ledger.selector" (list $ $component) | nindent 6 }}
  # A policy cannot name the API server, which is where these pods connect to. It never stops kubelet's probes.
  policyTypes: [Ingress]
  {{- if $port }}
  ingress:
    - ports: [{ protocol: TCP, port: {{ $port }} }]
      {{- with $from }}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: gpu-ledger
              app.kubernetes.io/instance: {{ $.Release.Name | quote }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}
