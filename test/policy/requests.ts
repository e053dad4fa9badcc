// The requests of the policy's tables, made as the product makes them.
import { consumerSet } from '../../policy/claim/attachment.js';
import { currentPod } from '../../policy/claim/consumers.js';
import { idleSetOf } from '../../policy/claim/sets.js';
import { preFilter } from '../../policy/fit/demand.js';
import type { Request } from '../../policy/model/request.js';
import { consumerRequest, idleRequest, orderRequest, rawRequest } from '../../policy/plan/requests.js';
import { ACME } from '../cases/things.js';
import type { Given } from './given.js';

type Ask = (world: Given) => Request;

export const order =
  (count = 1, className = 'l40s', more: Partial<Request> = {}): Ask =>
  () => ({ ...orderRequest(ACME, className, count), ...more });

/** For the set of a claim that nothing uses. */
export const idle =
  (name: string, more: Partial<Request> = {}): Ask =>
  ({ cluster, claim }) => ({ ...idleRequest(ACME, idleSetOf(cluster, claim(name)), 'health'), ...more });

/** For a VMI or a pod, with claims or raw. */
export const start =
  (name: string, more: Partial<Request> = {}): Ask =>
  (world) => {
    const [{ cluster }, consumer] = [world, world.consumer(name)];
    if (!consumer.claimRefs) return { ...rawRequest(world.pod(name)), ...more };
    const { members } = consumerSet(cluster, consumer);
    return { ...consumerRequest(cluster, consumer, members, currentPod(cluster, consumer)), ...more };
  };

export function demandOf(world: Given, ask: Ask) {
  const demand = preFilter(world.cluster, ask(world));
  if ('reason' in demand) throw new Error(`pre-filter refuses the case: ${demand.message}`);
  return demand;
}
