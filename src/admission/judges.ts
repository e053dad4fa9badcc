// Gives each review what it reads: the ledger, or the API server when the ledger may be behind.
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Cluster } from '../../policy/model/cluster.js';
import { orderRequest } from '../../policy/plan/requests.js';
import { schedule } from '../../policy/plan/schedule.js';
import { isPermitted } from '../../policy/supply.js';
import { ANNOTATION } from '../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES } from '../api/kinds.js';
import type { GpuClaimObject } from '../api/objects.js';
import { claimView } from '../api/views/claim.js';
import { type KubeApi, listAll, unlessMissing } from '../kube/api.js';
import type { KubeObject } from '../kube/objects.js';
import { liveLookup } from './live-lookup.js';
import type { Lookup } from './lookup.js';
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

const order = z.object({
  spec: z.object({
    className: z.string(),
    count: z.int().positive(),
    nodeSelector: z.record(z.string(), z.string()).optional(),
    startsAt: z.string().optional(),
    endsAt: z.string().optional(),
    duration: z.string().optional(),
  }),
});

export function judgesOf(
  api: KubeApi,
  cache: Cache,
  rules: Rules,
): Record<'pod' | 'vmi' | 'vmClaims' | 'claim', Judge> {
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
      inTurn(async () => nameVmClaims(vmi, await listAll(api, GPU_CLAIMS, { namespace }, namesVm))),
    claim: async (claim, namespace) =>
      cache.freshness.isTrusted ? judgeOrder(api, cache.cluster, claim, namespace) : {},
  };
}

function namesVm({ metadata }: KubeObject): boolean {
  return metadata?.annotations?.[ANNOTATION.vm] !== undefined;
}

function cachedLookup(cluster: Cluster, namespace: string): Lookup {
  const { classes, namespaces, claims } = cluster.objects;
  return {
    namespace,
    classes: [...classes.values()],
    entitled: namespaces.get(namespace)?.vgpuEntitled ?? false,
    accessUntil: namespaces.get(namespace)?.accessUntil,
    claim: (name) => claims.get(`${namespace}/${name}`),
    priorityClass: (name) => cluster.objects.priorityClasses.get(name),
    permits: (resource) => isPermitted(cluster, resource),
  };
}

/** An order is never refused, so that it does not matter in which order things are applied. */
async function judgeOrder(
  api: KubeApi,
  cluster: Cluster,
  claim: KubeObject,
  namespace: string,
): Promise<Verdict> {
  const { data } = order.safeParse(claim);
  // An adoption takes units that are in use, and needs no free ones.
  if (!data || claim.metadata?.annotations?.[ANNOTATION.adopt] !== undefined) return {};

  const { className, count, selector, asked } = claimView(data as GpuClaimObject, 0);
  const result = schedule(cluster, orderRequest(namespace, className, count, selector, asked));
  if (result.plan) return {};

  const { reason, message } = result.wait;
  if (reason === 'ClassNotFound' && (await unlessMissing(api.get(GPU_CLASSES, { name: className }))))
    return {};
  const fate = reason === 'Expired' ? 'hold nothing' : 'wait';
  return { warnings: [`this claim will ${fate} (${reason}): ${message}`] };
}
