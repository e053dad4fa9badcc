{{- define "gpu-ledger.schedulerConfiguration" -}}
{{- $name := print (include "gpu-ledger.name" .) "-scheduler" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: {{ .Release.Namespace | quote }}
  resourceName: {{ $name }}
# A sample of the nodes may leave out the one that holds a pod's claims.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: {{ $name }}
extenders:
  - urlPrefix: https://{{ include "gpu-ledger.host" . }}:{{ .Values.service.port }}
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    {{- if eq .Values.mode "enforce" }}
    bindVerb: bind
    ignorable: false
    {{- else }}
    # No bindVerb: kube-scheduler does not ignore a failed bind.
    ignorable: true
    {{- end }}
    weight: 10
    nodeCacheCapable: true
    enableHTTPS: true
    tlsConfig:
      serverName: {{ include "gpu-ledger.host" . }}
      caFile: /etc/gpu-ledger/tls/ca.crt
      certFile: /etc/gpu-ledger/tls/tls.crt
      keyFile: /etc/gpu-ledger/tls/tls.key
    managedResources:
      {{- range .Values.gpuResources }}
      - { name: {{ . }}, ignoredByScheduler: false }
      {{- end }}
{{- end -}}

{{/*
A managed cluster's version has a suffix, such as -eks-4f2d1c7, that no image has. With no cluster to ask, Helm
gives the version that it was built for, and Argo CD only a minor one; both end in .0.
*/}}
{{- define "gpu-ledger.schedulerTag" -}}
{{- $version := regexFind "^v[0-9]+[.][0-9]+[.][0-9]+" .Capabilities.KubeVersion.Version -}}
{{- if .Values.scheduler.image.tag -}}
{{ .Values.scheduler.image.tag }}
{{- else if and $version (not (hasSuffix ".0" $version)) -}}
{{ $version }}
{{- else if and $version (lookup "v1" "Namespace" "" "kube-system") -}}
{{ $version }}
{{- else -}}
{{- fail "the cluster's version is not known here; set scheduler.image.tag to it, such as v1.34.3" -}}
{{- end -}}
{{- end -}}
