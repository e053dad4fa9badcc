# Chart values for Cozystack, which docs/cozystack.md explains. Put your own resource names here.
gpuResources: [nvidia.com/L40S]

# Nobody gets a GPU without a claim, or a claim without a budget.
rawGpus: forbidden
strictBudgets: true

scheduler:
  # Cozystack's webhooks give pods these schedulers, which do not ask us.
  takeOverFrom: [cozystack-scheduler, linstor-scheduler]

admission:
  kubevirtServiceAccount: { namespace: cozy-kubevirt, name: kubevirt-controller }
  # The VM chart cannot name claims, so in tenants' namespaces a claim names its VM.
  vmClaimNamespaces:
    matchExpressions:
      - { key: namespace.cozystack.io/host, operator: Exists }
  # A claim's record bills its GPUs, so the launcher's must not.
  workloadOverrides: true

# Cozystack has the CRDs of usage records, and deletes a record that has no monitor.
crds:
  usage: false
usageMonitor: gpu-claims

# A tenant's ServiceAccount and its admins may order. Its viewers and users may look.
tenantRoleLabels:
  admin:
    rbac.cozystack.io/aggregate-to-tenant: 'true'
    rbac.cozystack.io/aggregate-to-tenant-admin: 'true'
  view:
    rbac.cozystack.io/aggregate-to-tenant-view: 'true'
