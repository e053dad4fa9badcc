// Gives each review what it reads: the ledger, or the API server when the ledger may be behind.
import pLimit from 'p-limit';
import type { Cluster } from '../../policy/model/cluster.js';
import { isPermitted } from '../../policy/supply.js';
import { ANNOTATION } from '../api/keys.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { type KubeApi, listAll } from '../kube/api.js';
import type { KubeObject } from '../kube/objects.js';
import { liveLookup } from './live-lookup.js';
import type { Lookup } from './lookup.js';
import { groupNameOf, withGroup } from './members.js';
import { judgeClaim, judgeGroup } from './orders.js';
import { reviewPod } from './pod.js';
import type { Rules } from './rules.js';
import { isClean, type Verdict } from './verdict.js';
import { nameVmClaims } from './vm-claims.js';
import { reviewVmi } from './vmi.js';

export interface Cache {
  readonly cluster: Cluster;
  /** Whether the ledger is filled and its watches work. */
  readonly freshness: { readonly isTrusted: boolean };
}

export type Judge = (object: KubeObject, namespace: string) => Promise<Verdict>;

/** Reviews that read from the API server at one time. Any caller can ask for one, and each may read a lot. */
const MOST_LIVE = 8;

export function judgesOf(
  api: KubeApi,
  cache: Cache,
  rules: Rules,
): Record<'pod' | 'vmi' | 'vmClaims' | 'claim' | 'group', Judge> {
  const inTurn = pLimit(MOST_LIVE);
  const consumers =
    (review: (consumer: KubeObject, lookup: Lookup, rules: Rules) => Verdict): Judge =>
    async (consumer, namespace) => {
      if (cache.freshness.isTrusted) {
        const verdict = review(consumer, cachedLookup(cache.cluster, namespace), rules);
        if (isClean(verdict)) return verdict;
      }
      // A claim is often created a moment before its consumer.
      return inTurn(async () => review(consumer, await liveLookup(api, namespace, consumer), rules));
    };
  return {
    pod: consumers(reviewPod),
    vmi: consumers(reviewVmi),
    // Never the ledger: if it were a moment behind, the VM would boot without its GPUs.
    vmClaims: (vmi, namespace) =>
      inTurn(async () =>
        nameVmClaims(vmi, await listAll(api, GPU_CLAIMS, { namespace }, namesVm), cache.cluster.now()),
      ),
    claim: async (claim, namespace) =>
      cache.freshness.isTrusted ? judgeClaim(api, cache.cluster, claim, namespace) : {},
    group: async (group, namespace) =>
      cache.freshness.isTrusted ? judgeGroup(api, cache.cluster, group, namespace) : {},
  };
}

function namesVm({ metadata }: KubeObject): boolean {
  return metadata?.annotations?.[ANNOTATION.vm] !== undefined;
}

function cachedLookup(cluster: Cluster, namespace: string): Lookup {
  const { classes, namespaces, claims, groups } = cluster.objects;
  return {
    namespace,
    classes: [...classes.values()],
    entitled: namespaces.get(namespace)?.vgpuEntitled ?? false,
    mayBorrow: namespaces.get(namespace)?.mayBorrow ?? false,
    accessUntil: namespaces.get(namespace)?.accessUntil,
    claim(name) {
      const claim = claims.get(`${namespace}/${name}`);
      const group = groups.get(`${namespace}/${groupNameOf(name, claim) ?? ''}`);
      // A member's watch may be ahead of its group's. What is missing is read from the API server.
      return claim?.group && claim.group.uid !== group?.uid ? undefined : withGroup(name, claim, group);
    },
    priorityClass: (name) => cluster.objects.priorityClasses.get(name),
    permits: (resource) => isPermitted(cluster, resource),
  };
}
