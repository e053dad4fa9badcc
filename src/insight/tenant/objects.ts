// What a tenant is told of one of its objects. The answer is what the leader last wrote on its claims and groups.
import { consumerSet } from '../../../policy/claim/attachment.js';
import { currentPod, hasStarted, vmiOf } from '../../../policy/claim/consumers.js';
import type { Claim } from '../../../policy/model/claim.js';
import { gpuUnits } from '../../../policy/model/cluster.js';
import { type Consumer, consumerId, isConsumer, type Pod } from '../../../policy/model/consumer.js';
import { type Group, groupOf, membersOf } from '../../../policy/model/group.js';
import { claimsOf } from '../../../policy/model/request.js';
import { isEmpty } from '../../../policy/model/units.js';
import { isChangeWait, unstartableOf, waitingOf } from '../../api/claim-status.js';
import { granted } from '../explain/verdict.js';
import type { Waiter } from '../rows/waits.js';
import { counted } from '../text/layout.js';
import type { TenantVerdict } from './answers.js';
import type { Own } from './own.js';
import { type Cause, nextStep, told, toldUnstartable } from './reasons.js';

/** A verdict, and the objects whose rows and events go with it. */
export interface Finding extends TenantVerdict {
  readonly about: readonly (Claim | Group | Consumer)[];
}

export function says(verdict: Finding['verdict'], message: string, about: Finding['about'] = []): Finding {
  return { verdict, message, advice: [], about };
}

export function waits(namespace: string, cause: Cause, about: Finding['about'] = []): Finding {
  const { reason, message } = told(cause, namespace);
  return { verdict: 'Waits', reason, message, advice: [nextStep({ reason, message })], about };
}

function undecided(about: Finding['about']): Finding {
  const advice = ['Ask again in a moment. If that lasts, ask an operator to run doctor.'];
  return { ...says('Waits', 'Nothing has placed or refused it yet.', about), advice };
}

export function aboutOwnClaim(own: Own, claim: Claim): Finding {
  const { namespace, phase, node: nodeName, attachedTo: user, queuePosition } = claim;
  const [stored, unstartable] = [waitingOf(claim), unstartableOf(claim)];
  if (phase === 'Expired') return says('Unconcerned', 'Its term has ended, and it holds nothing.', [claim]);
  if (unstartable) {
    const cause = toldUnstartable(unstartable.reason);
    const message = `${granted(claim)}, but could not start there. ${cause.message}`;
    return { ...waits(namespace, cause, [claim]), message, nodeName };
  }
  if (stored)
    return {
      ...waits(namespace, stored, [claim]),
      queuePosition,
      ...ofItsGroup(own, stored, [claim]),
      nodeName,
    };
  if (phase === 'Pending') return undecided([claim]);
  if (phase === 'Lost') {
    const lost = says('Waits', `It is Lost: its node ${nodeName ?? ''} cannot serve it.`, [claim]);
    return {
      ...lost,
      advice: ['Stop its pod or VM so that it can move, or ask an operator about the node.'],
    };
  }
  const use = user ? ` for ${user.kind}/${user.name}` : phase === 'Booked' ? '' : ', idle';
  const message = `${granted(claim)}${use}.${claim.deleting ? ' It is being deleted.' : ''}`;
  return { ...says(phase === 'Booked' ? 'Booked' : 'Placed', message, [claim]), nodeName };
}

/** For what waits for a group: what that waits for. */
function ofItsGroup(own: Own, { reason }: Cause, claims: readonly Claim[]): Partial<TenantVerdict> {
  const groups = reason === 'Group' ? claims.flatMap((claim) => groupOf(own.cluster, claim) ?? []) : [];
  const group = groups.find(({ grant }) => !grant);
  if (!group) return {};
  const { message, advice, queuePosition } = aboutOwnGroup(own, group);
  return { message: `GPUClaimGroup ${group.name} is not granted yet. ${message}`, advice, queuePosition };
}

export function aboutOwnGroup({ cluster, namespace }: Own, group: Group): Finding {
  const { phase, replicas, readyReplicas = 0, asked, className, queuePosition } = group;
  const [about, stored] = [[group, ...membersOf(cluster, group)], waitingOf(group)];
  if (group.deleting) return says('Unconcerned', 'It is being deleted.', about);
  if (phase === 'Expired') return says('Unconcerned', 'Its term has ended, and it holds nothing.', about);
  if (stored) return { ...waits(namespace, stored, about), queuePosition };
  if (phase === 'Pending') return undecided(about);
  if (phase === 'Degraded')
    return says('Waits', `It is Degraded, with ${readyReplicas} of ${replicas} members ready.`, about);
  const what = `${counted(replicas, 'member')} of ${asked.count} ${className}.`;
  return phase === 'Booked'
    ? says('Booked', `It has booked ${what}`, about)
    : says('Placed', `It holds ${what}`, about);
}

/** `waiting` has what `ownWaiters` gives, by object. */
export function aboutOwnConsumer(own: Own, asked: Consumer, waiting: ReadonlyMap<string, Waiter>): Finding {
  const { cluster, namespace } = own;
  const vmi = asked.kind === 'pod' ? vmiOf(cluster, asked) : undefined;
  const consumer = vmi && currentPod(cluster, vmi) === asked ? vmi : asked;
  const pod = currentPod(cluster, consumer);
  const selves = [...new Set([consumer, pod ?? consumer])];
  if (consumer.finished) return says('Unconcerned', 'It has finished.', selves);
  if (!isConsumer(consumer) && (!pod || isEmpty(gpuUnits(cluster, pod))))
    return says('Unconcerned', 'It asks for no GPU of any class.', selves);
  if (hasStarted(cluster, consumer)) {
    const attached = cluster.objects.claims.by('consumer', consumerId(namespace, consumer));
    const message = `It runs${pod?.node ? ` on ${pod.node}` : ''}.${caveatOf(pod, attached)}`;
    return { ...says('Placed', message, [...selves, ...attached]), nodeName: pod?.node };
  }
  const claims = claimsOf(consumerSet(cluster, consumer).members);
  const about = [...selves, ...claims];
  const waiter = selves.map(({ kind, name }) => waiting.get(`${kind}/${name}`)).find(Boolean);
  const cause = waiter ?? claims.map(waitingOf).find((stored) => stored && !isChangeWait(stored));
  if (!cause) return undecided(about);
  const { queuePosition } = waiter ?? {};
  return { ...waits(namespace, cause, about), queuePosition, ...ofItsGroup(own, cause, claims) };
}

function caveatOf(pod: Pod | undefined, claims: readonly Claim[]): string {
  if (pod?.borrows) return ' Its GPUs are borrowed, and can be taken back.';
  if (claims.length === 0) return ' No claim holds its GPUs, so it may not get them back after a stop.';
  const ailing = claims.find(({ phase }) => phase === 'Lost' || phase === 'Expired');
  return ailing ? ` GPUClaim ${ailing.name} is ${ailing.phase}.` : '';
}
