# What a borrower may not be created with. A VM's template is judged too, or its VMI would be refused out of sight.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-borrowers") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    {{- include "gpu-ledger.namespaceSelector" . | nindent 4 }}
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
      - apiGroups: [kubevirt.io]
        apiVersions: [v1]
        resources: [virtualmachines, virtualmachineinstances]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: annotated
      expression: >-
        (request.kind.kind == 'VirtualMachine' ? dyn(object).?spec.?template.orValue({}) : dyn(object))
        .?metadata.?annotations[?'gpu.cozystack.io/borrow'].hasValue()
    - name: not-a-mirror
      expression: {{ print "!" (include "gpu-ledger.cel.isMirror" .) | quote }}
    # A launcher was judged as a VMI.
    - name: not-a-launcher
      expression: {{ print "request.kind.kind != 'Pod' || !" (include "gpu-ledger.cel.byKubeVirt" .) | quote }}
    # One that is older than this policy can still be stopped and deleted.
    - name: new-or-changed
      expression: >-
        oldObject == null || (request.kind.kind == 'VirtualMachine' ?
        dyn(object).?spec.?template != dyn(oldObject).?spec.?template :
        dyn(object).?spec.?affinity != dyn(oldObject).?spec.?affinity ||
        object.metadata.?annotations[?'gpu.cozystack.io/claims'] != oldObject.metadata.?annotations[?'gpu.cozystack.io/claims'])
  variables:
    - name: subject
      expression: "request.kind.kind == 'VirtualMachine' ? dyn(object).spec.template : dyn(object)"
    - name: borrows
      expression: {{ include "gpu-ledger.cel.borrows" "variables.subject" | quote }}
  validations:
    - expression: variables.subject.metadata.annotations['gpu.cozystack.io/borrow'] in ['true', 'false']
      reason: Forbidden
      message: {{ include "gpu-ledger.borrowValues" . }}
    - expression: "!variables.borrows || !('gpu.cozystack.io/claims' in variables.subject.metadata.annotations)"
      reason: Forbidden
      message: a borrower names no claim; remove the annotation gpu.cozystack.io/borrow or gpu.cozystack.io/claims
    - expression: >-
        !variables.borrows ||
        size(variables.subject.?spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([])) == 0
      reason: Forbidden
      message: a borrower may have no required pod anti-affinity, which could keep an owner off its node; make it preferred
    # With hostNetwork, the API server has made every port a host port.
    - expression: >-
        !variables.borrows ||
        [variables.subject.?spec.?containers.orValue([]), variables.subject.?spec.?initContainers.orValue([])]
        .all(containers, containers.all(c, c.?ports.orValue([]).all(port, port.?hostPort.orValue(0) == 0)))
      reason: Forbidden
      message: a borrower may have no host port, which could keep an owner off its node; with hostNetwork every port is one
---
{{ include "gpu-ledger.policyBinding" (list . "-borrowers" .Values.mode) }}
---
# A leader that starts reads from each pod whether it borrows. One that lost the annotation would keep an owner's GPUs,
# and one that gained it could be evicted. So this holds for every user, in every namespace and in observe mode too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-borrower-updates") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # An update of the status can change annotations too, and those of a Binding are copied to its pod.
      - { apiGroups: [''], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE] }
      - { apiGroups: [''], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE] }
      - { apiGroups: [kubevirt.io], apiVersions: [v1], resources: [virtualmachineinstances], operations: [UPDATE] }
  validations:
    - expression: >-
        object.?metadata.?annotations[?'gpu.cozystack.io/borrow'] ==
        (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?'gpu.cozystack.io/borrow'])
      reason: Forbidden
      message: the annotation gpu.cozystack.io/borrow cannot be added, changed or removed; create the pod again, or edit the VirtualMachine's template and restart it
---
{{ include "gpu-ledger.policyBinding" (list . "-borrower-updates" "enforce") }}
