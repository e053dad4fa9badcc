// The four kinds of object that a monitor records, each translated to what its record needs.
import { asksToBorrow } from '../../api/borrower.js';
import { PODS, VOLUME_CLAIMS } from '../../api/kinds.js';
import type { PersistentVolumeClaim, Pod } from '../../api/objects.js';
import { isExtendedResource } from '../../api/pod-units.js';
import { formatQuantity, parseQuantity } from '../../api/quantity.js';
import { keyOf, type Kind, type KubeObject } from '../../kube/objects.js';
import { addressKey, storageKey, USAGE_ANNOTATION, USAGE_LABEL } from '../keys.js';
import { BUCKET_CLAIMS, type BucketClaimObject, type Service, SERVICES } from '../kinds.js';
import { type Owner, ownerOf, recordName, type Strings } from '../record.js';
import { type GpuUser, gpuUserOf } from './billed-units.js';
import { podResources } from './pod-resources.js';

export type SourcePrefix = 'pod' | 'pvc' | 'svc' | 'bucket';

export interface Source {
  readonly namespace: string;
  readonly recordKey: string;
  readonly owner: Owner;
  readonly deleting: boolean;
  readonly labels: Strings;
  /** Labels that its record gets on top. An undefined value keeps that label off the record. */
  readonly derivedLabels?: Readonly<Record<string, string | undefined>>;
  readonly resources: Strings;
  readonly operational: boolean;
  readonly warning?: string | undefined;
  /** Of a pod with an extended resource. */
  readonly gpuUser?: GpuUser | undefined;
  /** Of a BucketClaim. Its name in the object store is unknown until it is provisioned. */
  readonly bucket?: { readonly name: string | undefined };
}

const UNNAMED = 'default';

export function podSource(pod: Pod): Source {
  const { resources, warning } = podResources(pod);
  const annotations = pod.metadata?.annotations ?? {};
  const derived = [
    [USAGE_LABEL.instanceType, annotations[USAGE_ANNOTATION.instanceType]],
    [USAGE_LABEL.instanceProfile, annotations[USAGE_ANNOTATION.instanceProfile]],
  ] as const;
  const gpuUser = Object.keys(resources).some(isExtendedResource) ? gpuUserOf(pod) : undefined;
  const borrows = asksToBorrow(pod.metadata) && gpuUser?.namedClaims.length === 0;
  return {
    ...identity('pod', PODS, pod),
    derivedLabels: {
      ...Object.fromEntries(derived.flatMap(([label, text]) => (text ? [[label, labelValue(text)]] : []))),
      // It may set a price, so a label on the pod never stands in for it.
      [USAGE_LABEL.borrowedGpus]: borrows ? 'true' : undefined,
    },
    resources,
    operational:
      pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    warning,
    gpuUser,
  };
}

export function volumeSource(claim: PersistentVolumeClaim): Source {
  const storageClass = claim.spec?.storageClassName || UNNAMED;
  const entries = Object.entries(claim.status?.capacity ?? {}).flatMap(([entry, text]) => {
    const quantity = parseQuantity(text);
    return quantity ? [[storageKey(storageClass, entry), formatQuantity(quantity)] as const] : [];
  });
  return {
    ...identity('pvc', VOLUME_CLAIMS, claim),
    resources: Object.fromEntries(entries),
    operational: claim.status?.phase === 'Bound',
  };
}

export function serviceSource(service: Service): Source | undefined {
  if (service.spec?.type !== 'LoadBalancer') return undefined;
  const ingress = service.status?.loadBalancer?.ingress ?? [];
  const pool = service.metadata?.annotations?.[USAGE_ANNOTATION.addressPool] || UNNAMED;
  return {
    ...identity('svc', SERVICES, service),
    // With no ingress yet, neither the number nor the pool is known.
    resources:
      ingress.length > 0 ? { [addressKey(pool)]: String(ingress.filter(({ ip }) => ip).length) } : {},
    operational: ingress.length > 0,
  };
}

export function bucketSource(claim: BucketClaimObject): Source {
  return {
    ...identity('bucket', BUCKET_CLAIMS, claim),
    // The class sets the price, so a label on the claim never stands in for it.
    derivedLabels: { [USAGE_LABEL.bucketClass]: labelValue(claim.spec?.bucketClassName ?? '') },
    resources: {},
    operational: claim.status?.bucketReady === true,
    bucket: { name: claim.status?.bucketName || undefined },
  };
}

function identity(
  prefix: SourcePrefix,
  kind: Kind,
  { metadata = {} }: KubeObject,
): Pick<Source, 'namespace' | 'recordKey' | 'owner' | 'deleting' | 'labels'> {
  const { namespace = '', name = '', uid = '', labels = {} } = metadata;
  return {
    namespace,
    recordKey: keyOf({ namespace, name: recordName(prefix, name) }),
    owner: ownerOf(kind, name, uid),
    deleting: metadata.deletionTimestamp !== undefined,
    labels,
  };
}

function labelValue(text: string): string | undefined {
  return /^[a-z\d]([-\w.]{0,61}[a-z\d])?$/i.test(text) ? text : undefined;
}
