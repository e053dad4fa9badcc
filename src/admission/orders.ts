// An order is never refused, so that it does not matter in which order things are applied. One that will wait is told.
import { z } from 'zod';
import { withOwnUse } from '../../policy/circumstances.js';
import { lackOf } from '../../policy/claim/groups.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Wait } from '../../policy/model/wait.js';
import { groupOrderRequest, scheduleGroup } from '../../policy/plan/group.js';
import { orderRequest } from '../../policy/plan/requests.js';
import { schedule } from '../../policy/plan/schedule.js';
import { ANNOTATION, LABEL } from '../api/keys.js';
import { GPU_CLASSES } from '../api/kinds.js';
import type { GpuClaimGroupObject, GpuClaimObject } from '../api/objects.js';
import { claimView } from '../api/views/claim.js';
import { groupView } from '../api/views/group.js';
import { type KubeApi, unlessMissing } from '../kube/api.js';
import type { KubeObject } from '../kube/objects.js';
import type { Verdict } from './verdict.js';

/** As in the CRD, which a caller other than the API server has not passed. */
const MOST_REPLICAS = 256;

const spec = z.object({
  className: z.string(),
  count: z.int().positive(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  startsAt: z.string().optional(),
  endsAt: z.string().optional(),
  duration: z.string().optional(),
});
const claimOrder = z.object({ spec });
const claimName = z.string().max(253).catch('');
const groupOrder = z.object({
  metadata: z.object({ name: z.string().max(253).default('') }),
  spec: spec.extend({ replicas: z.int().min(1).max(MOST_REPLICAS), topologyKey: z.string().optional() }),
});

export async function judgeClaim(
  api: KubeApi,
  cluster: Cluster,
  claim: KubeObject,
  namespace: string,
): Promise<Verdict> {
  const { annotations, labels } = claim.metadata ?? {};
  // An adoption takes units that are in use, and needs no free ones. A member was judged with its group.
  if (annotations?.[ANNOTATION.adopt] !== undefined || labels?.[LABEL.group] !== undefined) return {};
  const { data } = claimOrder.safeParse(claim);
  if (!data) return {};

  const { className, count, selector, asked } = claimView(data as GpuClaimObject, 0);
  const name = claimName.parse(claim.metadata?.name);
  const result = schedule(cluster, orderRequest(namespace, className, count, selector, asked, name));
  return result.plan ? {} : warn(api, 'claim', className, told(cluster, namespace, result.wait));
}

export async function judgeGroup(
  api: KubeApi,
  cluster: Cluster,
  object: KubeObject,
  namespace: string,
): Promise<Verdict> {
  const { data } = groupOrder.safeParse(object);
  if (!data) return {};

  const group = groupView({ ...data, metadata: { ...data.metadata, namespace } } as GpuClaimGroupObject, 0);
  const { className, selector, asked, replicas, topologyKey } = group;
  const lack = lackOf(cluster, group)?.wait;
  if (lack?.reason === 'NameTaken') return warn(api, 'group', className, lack);
  const member = orderRequest(namespace, className, asked.count, selector, asked);
  const result = scheduleGroup(cluster, groupOrderRequest(member, { replicas, topologyKey }));
  return result.plan ? {} : warn(api, 'group', className, told(cluster, namespace, result.wait));
}

function told(cluster: Cluster, namespace: string, wait: Wait): Wait {
  return { ...wait, message: withOwnUse(cluster, namespace, wait) };
}

async function warn(
  api: KubeApi,
  what: string,
  className: string,
  { reason, message }: Wait,
): Promise<Verdict> {
  if (reason === 'ClassNotFound' && (await unlessMissing(api.get(GPU_CLASSES, { name: className }))))
    return {};
  const fate = reason === 'Expired' ? 'hold nothing' : 'wait';
  return { warnings: [`this ${what} will ${fate} (${reason}): ${message}`] };
}
