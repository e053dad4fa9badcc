{{- $name := include "gpu-ledger.name" . -}}
{{- /* `helm upgrade --reuse-values` gives no values that the earlier chart lacked. */ -}}
{{- $history := .Values.history | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gpu-ledger.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "gpu-ledger.selector" (list . "ledger") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpu-ledger.selector" (list . "ledger") | nindent 8 }}
      annotations: {{ toJson (.Values.podAnnotations | default dict) }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpu-ledger.podSpec" (list . "ledger") | nindent 6 }}
      containers:
        - name: ledger
          {{- include "gpu-ledger.image" . | nindent 10 }}
          args:
            - serve
            - --listen=127.0.0.1:8888
            - --tls-listen=:8443
            - --tls-cert-file=/etc/gpu-ledger/tls/tls.crt
            - --tls-key-file=/etc/gpu-ledger/tls/tls.key
            - --client-ca=/etc/gpu-ledger/tls/ca.crt
            - --client-names={{ $name }},{{ $name }}-scheduler
            - --leader-elect
            - --leader-elect-namespace={{ .Release.Namespace }}
            - --leader-elect-name={{ $name }}
            - --lease-duration={{ .Values.leaseDuration }}
            - --advertise-url=https://$(POD_IP):8443
            - --mode={{ .Values.mode }}
            - --managed-resources={{ join "," .Values.gpuResources }}
            - --lost-grace={{ .Values.lostGrace }}
            - --attachment-grace={{ .Values.attachmentGrace }}
            - --refusal-grace={{ .Values.refusalGrace }}
            - --stale-after={{ .Values.staleAfter }}
            - --log-level={{ .Values.logLevel }}
            - --raw-gpus={{ .Values.rawGpus }}
            {{- with .Values.rawGpuNamespaces }}
            - --raw-gpu-namespaces={{ join "," . }}
            {{- end }}
            {{- if eq .Values.scheduler.mode "bundled" }}
            - --route-to-scheduler={{ $name }}-scheduler
            {{- with .Values.scheduler.takeOverFrom }}
            - --route-from-schedulers={{ join "," . }}
            {{- end }}
            {{- end }}
            {{- if .Values.admission.workloadOverrides }}
            - --workload-overrides
            {{- end }}
            {{- if .Values.admission.gate }}
            - --admission-gate
            {{- end }}
            {{- /* Zero is a budget. */}}
            {{- if not (kindIs "invalid" .Values.defaultBudget) }}
            - --default-budget={{ int64 .Values.defaultBudget }}
            {{- end }}
            {{- if .Values.strictBudgets }}
            - --strict-budgets
            {{- end }}
            {{- if not .Values.compaction }}
            - --no-compaction
            {{- end }}
            {{- if not .Values.narrowFilter }}
            - --no-narrow-filter
            {{- end }}
            {{- if .Values.guardScaleDown }}
            - --guard-scale-down
            {{- end }}
            {{- if .Values.evictions }}
            - --evictions
            {{- end }}
            {{- with .Values.usageMonitor }}
            - --usage-monitor={{ . }}
            {{- end }}
            {{- if .Values.workloadMonitors.enabled }}
            - --workload-monitors
            {{- with .Values.workloadMonitors.bucketMetricsUrl }}
            - {{ print "--bucket-metrics-url=" . | quote }}
            {{- end }}
            {{- end }}
            - --history-retention={{ dig "retention" "400d" $history }}
            - --history-daily-limit={{ dig "dailyLimit" 2000 $history | int64 }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            {{- with dig "urlSecret" "name" "" $history }}
            - name: GPU_LEDGER_HISTORY_URL
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: {{ dig "urlSecret" "key" "url" $history | quote }} }
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: https, containerPort: 8443 }
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The Service's endpoints lag behind a pod's deletion.
            preStop:
              sleep: { seconds: 3 }
          resources: {{ toJson .Values.resources }}
          {{- include "gpu-ledger.containerSecurity" .Values | nindent 10 }}
          volumeMounts:
            - { name: tls, mountPath: /etc/gpu-ledger/tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: {{ $name }}-tls }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gpu-ledger.metadata" (list . "") | nindent 2 }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "gpu-ledger.selector" (list . "ledger") | nindent 4 }}
  ports:
    - { name: https, port: {{ .Values.service.port }}, targetPort: https }
---
{{ include "gpu-ledger.disruptionBudget" (list . "ledger" "") }}
