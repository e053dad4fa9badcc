// The names that billing systems and the Cozystack platform look for on usage records and their sources.

/** `status.kind` of a claim's record. */
export const CLAIM_RECORD_KIND = 'gpu-claim';

export const RECORD_LABEL_PREFIX = 'workloads.cozystack.io/';

export const USAGE_LABEL = {
  monitor: `${RECORD_LABEL_PREFIX}monitor`,
  instanceType: `${RECORD_LABEL_PREFIX}kubevirt-vmi-instance-type`,
  instanceProfile: `${RECORD_LABEL_PREFIX}kubevirt-vmi-instance-profile`,
  bucketClass: `${RECORD_LABEL_PREFIX}bucket-class`,
  /** `true` on the record of a pod whose GPUs are a loan. */
  borrowedGpus: `${RECORD_LABEL_PREFIX}borrowed-gpus`,
  /** On a namespace: the namespace whose metrics store has its buckets' sizes. */
  monitoring: 'namespace.cozystack.io/monitoring',
  managedBy: 'app.kubernetes.io/managed-by',
} as const;

export const USAGE_ANNOTATION = {
  /** On a pod: a JSON map of quantities that replace its requests in its record. */
  resources: 'workload.cozystack.io/resources',
  instanceType: 'kubevirt.io/cluster-instancetype-name',
  instanceProfile: 'kubevirt.io/cluster-preference-name',
  addressPool: 'metallb.universe.tf/ip-allocated-from-pool',
} as const;

/** The resource of a bucket's record that each Prometheus series gives. */
export const BUCKET_SERIES: ReadonlyMap<string, string> = new Map([
  ['SeaweedFS_s3_bucket_size_bytes', 's3-storage-bytes'],
  ['SeaweedFS_s3_bucket_physical_size_bytes', 's3-physical-storage-bytes'],
]);

export function storageKey(storageClass: string, entry: string): string {
  return `${storageClass}.storageclass.storage.k8s.io/requests.${entry}`;
}

export function addressKey(pool: string): string {
  return `${pool}.ipaddresspool.metallb.io/requests.ipaddresses`;
}
