{{- if eq .Values.scheduler.mode "bundled" -}}
{{- $name := print (include "gpu-ledger.name" .) "-scheduler" -}}
{{- $configuration := include "gpu-ledger.schedulerConfiguration" . -}}
{{- $readAtStart := $configuration -}}
{{- if eq .Values.certificates.source "helm" -}}
{{- $readAtStart = print $configuration (include "gpu-ledger.certificates" .) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gpu-ledger.metadata" (list . "-scheduler") | nindent 2 }}
data:
  config.yaml: |
    {{- $configuration | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gpu-ledger.metadata" (list . "-scheduler") | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  selector:
    matchLabels:
      {{- include "gpu-ledger.selector" (list . "scheduler") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpu-ledger.selector" (list . "scheduler") | nindent 8 }}
      annotations: {{ merge (dict "checksum/configuration" (sha256sum $readAtStart)) (.Values.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpu-ledger.podSpec" (list . "scheduler") | nindent 6 }}
      containers:
        - name: kube-scheduler
          image: {{ printf "%s:%s" .Values.scheduler.image.repository (include "gpu-ledger.schedulerTag" .) | quote }}
          imagePullPolicy: {{ .Values.scheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/gpu-ledger/scheduler/config.yaml
            # The lookup would need a RoleBinding in kube-system, which managed clusters may refuse.
            - --authentication-skip-lookup=true
          env:
            # A call that times out does not end an HTTP/2 connection. With these, the scheduler leaves a
            # leader whose node has died after 15 s, not 45 s.
            - { name: HTTP2_READ_IDLE_TIMEOUT_SECONDS, value: '5' }
            - { name: HTTP2_PING_TIMEOUT_SECONDS, value: '10' }
          ports:
            - { name: https, containerPort: 10259 }
          livenessProbe:
            httpGet: { path: /livez, port: https, scheme: HTTPS }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.scheduler.resources }}
          {{- include "gpu-ledger.containerSecurity" .Values | nindent 10 }}
          volumeMounts:
            - { name: configuration, mountPath: /etc/gpu-ledger/scheduler, readOnly: true }
            - { name: tls, mountPath: /etc/gpu-ledger/tls, readOnly: true }
      volumes:
        - name: configuration
          configMap: { name: {{ $name }} }
        - name: tls
          secret: { secretName: {{ $name }}-tls }
---
{{ include "gpu-ledger.disruptionBudget" (list . "scheduler" "-scheduler") }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gpu-ledger.metadata" (list . "-scheduler") | nindent 2 }}
---
{{ include "gpu-ledger.leaseAccess" (list . "-scheduler") }}
{{- /* The cluster's own roles, which follow what each release of kube-scheduler needs. */}}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list $ (print "-" .)) | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:{{ . }}' }
subjects:
  - { kind: ServiceAccount, namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }} }
{{- end }}
{{- end }}
