// Asks the policy what it would do now, as the controllers ask it. Nothing is reserved or written.
import { consumerSet } from '../../policy/claim/attachment.js';
import { currentPod } from '../../policy/claim/consumers.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Consumer, Pod } from '../../policy/model/consumer.js';
import type { Request } from '../../policy/model/request.js';
import { consumerRequest, rawRequest, recallRequest } from '../../policy/plan/requests.js';
import { schedule, type Scheduled, type Unschedulable } from '../../policy/plan/schedule.js';

export type Judgement = (Scheduled | Unschedulable) & { readonly request: Request };

export function judge(cluster: Cluster, request: Request): Judgement {
  return { request, ...schedule(cluster, request) };
}

/** Room behind a taint that the pod does not tolerate is no lack of GPUs: that is kube-scheduler's refusal. */
export function judgeRawPod(cluster: Cluster, pod: Pod): Judgement {
  const isReclaiming = (one: Judgement): boolean => !one.plan && one.wait.reason === 'Reclaiming';
  const tolerated = judge(cluster, recallRequest(pod));
  if (tolerated.plan || isReclaiming(tolerated)) return tolerated;
  const anywhere = judge(cluster, rawRequest(pod));
  return isReclaiming(anywhere) ? tolerated : anywhere;
}

export function judgeConsumer(cluster: Cluster, consumer: Consumer): Judgement {
  const { members, blocker } = consumerSet(cluster, consumer);
  const request = {
    ...consumerRequest(cluster, consumer, members, currentPod(cluster, consumer)),
    makeRoom: {},
  };
  return blocker ? { request, demand: undefined, wait: blocker, retryOn: [] } : judge(cluster, request);
}
