{{- if .Values.priorityClass -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "") | nindent 2 }}
description: For the pods of gpu-ledger, without which no GPU pod starts.
# The highest that is not the system's.
value: 1000000000
preemptionPolicy: Never
{{- end }}
