apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gpu-ledger.clusterMetadata" (list . "-claims") | nindent 2 }}
spec:
  {{- include "gpu-ledger.failurePolicy" . | nindent 2 }}
  matchConstraints:
    resourceRules:
      - { apiGroups: [gpu.cozystack.io], apiVersions: ['*'], resources: [gpuclaims], operations: [CREATE, UPDATE] }
  matchConditions:
    - name: not-us
      expression: {{ print "!" (include "gpu-ledger.cel.byUs" .) | quote }}
  variables:
    - name: oldGroup
      expression: "oldObject == null ? optional.none() : oldObject.metadata.?labels[?'gpu.cozystack.io/group']"
    - name: groupOwners
      expression: >-
        [object, oldObject].map(version, version == null ? [] :
        version.metadata.?ownerReferences.orValue([]).filter(owner, owner.kind == 'GPUClaimGroup').map(owner, owner.uid))
  validations:
    - expression: >-
        object.metadata.?labels[?'gpu.cozystack.io/template-claim'] ==
        (oldObject == null ? optional.none() : oldObject.metadata.?labels[?'gpu.cozystack.io/template-claim'])
      reason: Forbidden
      message: only gpu-ledger may set, change or remove the label gpu.cozystack.io/template-claim
    - expression: object.metadata.?labels[?'gpu.cozystack.io/group'] == variables.oldGroup
      reason: Forbidden
      message: only gpu-ledger may set, change or remove the label gpu.cozystack.io/group
    # The garbage collector removes an owner that is gone, or was deleted with --cascade=orphan. It has that right.
    - expression: >-
        variables.groupOwners[0] == variables.groupOwners[1] ||
        (size(variables.groupOwners[0]) == 0 && authorizer.requestResource.subresource('status').check('patch').allowed())
      reason: Forbidden
      message: only gpu-ledger may set, change or remove a GPUClaimGroup as the owner of a claim
    - expression: '!variables.oldGroup.hasValue() || object.spec == oldObject.spec'
      reason: Forbidden
      message: the spec of a member of a GPUClaimGroup cannot change; edit the group's endsAt or duration, or create another group
    # Without it a tenant could end a claim, and its bill, and keep the GPUs.
    - expression: >-
        oldObject == null ||
        !('gpu.cozystack.io/claim-protection' in oldObject.metadata.?finalizers.orValue([])) ||
        'gpu.cozystack.io/claim-protection' in object.metadata.?finalizers.orValue([]) ||
        authorizer.requestResource.subresource('status').check('patch').allowed()
      reason: Forbidden
      message: removing the finalizer gpu.cozystack.io/claim-protection needs the right to patch gpuclaims/status; it goes by itself once no consumer uses the claim
---
{{ include "gpu-ledger.policyBinding" (list . "-claims" .Values.mode) }}
