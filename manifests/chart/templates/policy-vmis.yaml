apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-vmis") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    resourceRules:
      - apiGroups: [kubevirt.io]
        apiVersions: [v1]
        resources: [virtualmachineinstances]
        operations: [CREATE, UPDATE]
  variables:
    - name: claims
      expression: object.metadata.?annotations[?'gpu.cozystack.io/claims']
    - name: oldClaims
      expression: oldObject.metadata.?annotations[?'gpu.cozystack.io/claims']
    - name: hasGpus
      expression: >-
        [dyn(object).?spec.?domain.?devices.?gpus.orValue([]), dyn(object).?spec.?domain.?devices.?hostDevices.orValue([])]
        .exists(devices, devices.exists(device, device.?deviceName.orValue('') in {{ toJson .Values.gpuResources }}))
  validations:
    # A running VMI that names no claims may start to, so that it can be adopted.
    - expression: >-
        oldObject == null || variables.claims == variables.oldClaims ||
        (!variables.oldClaims.hasValue() && dyn(oldObject).?status.?nodeName.orValue('') != '')
      reason: Forbidden
      message: the annotation gpu.cozystack.io/claims of a VMI cannot change; edit the VirtualMachine's template and restart it
    # KubeVirt would copy the label to the launcher, which would then pass for a migration's target.
    - expression: >-
        !('kubevirt.io/migrationJobUID' in object.metadata.?labels.orValue({})) || !variables.hasGpus ||
        (oldObject != null && 'kubevirt.io/migrationJobUID' in oldObject.metadata.?labels.orValue({}))
      reason: Forbidden
      message: a VMI with GPUs may not have the label kubevirt.io/migrationJobUID
    {{- if eq .Values.rawGpus "forbidden" }}
    {{- $notRaw := "oldObject != null || variables.claims.hasValue() || !variables.hasGpus" }}
    {{- include "gpu-ledger.rawGpusValidation" (list . $notRaw) | nindent 4 }}
    {{- end }}
---
{{ include "gpu-ledger.policyBinding" (list . "-vmis" .Values.mode) }}
