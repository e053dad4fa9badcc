{{- if .Values.agent.enabled -}}
{{- $name := print (include "gpu-ledger.name" .) "-agent" -}}
{{- $namespace := include "gpu-ledger.agentNamespace" . -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  namespace: {{ quote $namespace }}
  {{- include "gpu-ledger.clusterMetadata" (list . "-agent") | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate: { maxUnavailable: 25% }
  selector:
    matchLabels:
      {{- include "gpu-ledger.selector" (list . "agent") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpu-ledger.selector" (list . "agent") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpu-ledger.podSecurity" (list .Values.agent (dict "runAsUser" 0)) | nindent 6 }}
      {{- include "gpu-ledger.priority" (list . .Values.agent) | nindent 6 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      containers:
        - name: agent
          {{- include "gpu-ledger.image" . | nindent 10 }}
          args:
            - agent
            - --node-name=$(NODE_NAME)
            - --sysfs=/host/sys
            - --pod-resources=/host/pod-resources/kubelet.sock
            - --interval={{ .Values.agent.interval }}
            - --listen=:8889
            - --log-level={{ .Values.logLevel }}
            {{- if .Values.agent.pciIds }}
            - --pci-ids=/host/pci.ids
            {{- end }}
            {{- with .Values.agent.driver }}
            - --driver={{ . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
          {{- include "gpu-ledger.agentProbes" . | nindent 10 }}
          resources: {{ toJson .Values.agent.resources }}
          {{- include "gpu-ledger.containerSecurity" .Values.agent | nindent 10 }}
          volumeMounts:
            - { name: sys, mountPath: /host/sys, readOnly: true }
            - { name: pod-resources, mountPath: /host/pod-resources, readOnly: true }
            {{- if .Values.agent.pciIds }}
            - { name: pci-ids, mountPath: /host/pci.ids, readOnly: true }
            {{- end }}
      volumes:
        - name: sys
          hostPath: { path: /sys, type: Directory }
        # The folder, because kubelet makes a new socket each time it starts.
        - name: pod-resources
          hostPath: { path: {{ print .Values.agent.kubeletDir "/pod-resources" | clean | quote }}, type: Directory }
        {{- with .Values.agent.pciIds }}
        - name: pci-ids
          hostPath: { path: {{ quote . }}, type: File }
        {{- end }}
---
{{ include "gpu-ledger.identity" (list . $namespace "-agent") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-agent") | nindent 2 }}
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch] }
  - { apiGroups: [gpu.cozystack.io], resources: [gpunodes], verbs: [get, list, watch, create, patch] }
  - { apiGroups: [gpu.cozystack.io], resources: [gpunodes/status], verbs: [update, patch] }
  {{- if .Values.agent.driver }}
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [get, list, watch, create, update, delete] }
  {{- end }}
---
# RBAC cannot say "its own node". A pod's token names the node that the pod runs on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-agent") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [gpu.cozystack.io], apiVersions: ['*'], resources: [gpunodes, gpunodes/status], operations: ['*'] }
      - { apiGroups: [resource.k8s.io], apiVersions: ['*'], resources: [resourceslices], operations: ['*'] }
  matchConditions:
    - name: by-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:{{ $name }}'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: versions
      expression: '[dyn(object), dyn(oldObject)].filter(version, version != null)'
  validations:
    - expression: variables.node != ''
      reason: Forbidden
      message: the agent needs a token that is bound to a pod on a node
    - expression: >-
        variables.versions.all(version, variables.node ==
        (request.resource.resource == 'gpunodes' ? version.metadata.name : version.spec.?nodeName.orValue('')))
      reason: Forbidden
      messageExpression: "'the agent of node ' + variables.node + ' may write only the objects of that node'"
    - expression: >-
        request.resource.resource == 'gpunodes' ||
        variables.versions.all(version, version.spec.driver == {{ quote .Values.agent.driver }})
      reason: Forbidden
      message: the agent may write only the ResourceSlices of its own driver
---
{{ include "gpu-ledger.policyBinding" (list . "-agent" "enforce") }}
{{- end }}
