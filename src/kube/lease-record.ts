import type { V1Lease } from '@kubernetes/client-node';
import type { Kind, Raw } from './objects.js';

export type Lease = Raw<V1Lease>;

export const LEASES: Kind<Lease> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
};

const ADDRESS = 'gpu.cozystack.io/leader-address';

export interface Leader {
  readonly identity: string;
  readonly address: string;
}

interface Bid extends Leader {
  readonly namespace: string;
  readonly name: string;
  readonly leaseDuration: number;
}

export function holderOf(lease: Lease | undefined): Leader | undefined {
  const identity = lease?.spec?.holderIdentity;
  return identity ? { identity, address: lease.metadata?.annotations?.[ADDRESS] ?? '' } : undefined;
}

/** The Lease once taken or renewed. It keeps the resourceVersion, so writing it is conditional. */
export function heldBy(lease: Lease | undefined, bid: Bid, now: number): Lease {
  const { namespace, name, identity, address, leaseDuration } = bid;
  // The API server insists on six decimals.
  const time = new Date(now).toISOString().replace('Z', '000Z');
  const taken = { acquireTime: time, leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0 };
  const annotations = { ...lease?.metadata?.annotations, [ADDRESS]: address };
  return {
    metadata: { ...lease?.metadata, namespace, name, annotations },
    spec: {
      ...lease?.spec,
      ...(holderOf(lease)?.identity !== identity && taken),
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(leaseDuration / 1000),
      renewTime: time,
    },
  };
}

export function released(lease: Lease): Lease {
  return { ...lease, spec: { ...lease.spec, holderIdentity: '' } };
}
