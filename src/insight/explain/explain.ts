// Answers a question about an object, or about an order that has yet to be made.
import { withOwnUse } from '../../../policy/circumstances.js';
import { currentPod } from '../../../policy/claim/consumers.js';
import { askedTerm } from '../../../policy/claim/terms.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { groupOrderRequest } from '../../../policy/plan/group.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { timestamp } from '../../runtime/clock.js';
import { judge } from '../judge.js';
import { finish, type Steps } from '../steps.js';
import { counted } from '../text/layout.js';
import { withCaveats } from './caveats.js';
import { drain } from './drain.js';
import { verdictOnOrder } from './earliest.js';
import {
  type Drain,
  type Explanation,
  type ObjectKind,
  type Question,
  QuestionError,
} from './explanation.js';
import { aboutGroup, verdictOnGroup } from './group.js';
import { aboutStoppedVm } from './idle.js';
import { aboutJob } from './job.js';
import { aboutClaim, aboutConsumer, aboutPod } from './objects.js';
import { withQueue } from './queue.js';
import type { Job } from './read-job.js';
import { nearestRow, type Verdict } from './verdict.js';

/** A question about a Job comes with what `readJob` gives. */
export function explain(cluster: Cluster, question: Question, job?: Job): Explanation | Drain {
  return finish(explaining(cluster, question, job));
}

/** The verdict is of one moment. What it says of each node is gathered in steps after that. */
export function* explaining(cluster: Cluster, question: Question, job?: Job): Steps<Explanation | Drain> {
  if (question.kind === 'node') return yield* drain(cluster, question);
  if (question.kind === 'order') return yield* aboutOrder(cluster, question);
  const { kind, namespace, name } = question;
  const object = `${kind}/${name}`;
  const verdict = job
    ? yield* aboutJob(cluster, namespace, job)
    : yield* about(cluster, kind, `${namespace}/${name}`);
  if (verdict) return { object, namespace, ...withCaveats(cluster, namespace, withHost(cluster, verdict)) };
  if (kind === 'group' && !cluster.knows('groups'))
    throw new QuestionError(
      404,
      `${object} cannot be read: that needs the permission to list and watch gpuclaimgroups`,
    );
  const hint = kind === 'claim' || kind === 'group' ? '' : ', or has nothing to do with GPUs';
  throw new QuestionError(404, `${object} is not in namespace ${namespace}${hint}`);
}

function* aboutOrder(cluster: Cluster, question: Question & { kind: 'order' }): Steps<Explanation> {
  const { namespace, className, count, dates = {}, shape } = question;
  const request = orderRequest(namespace, className, count, undefined, dates);
  const [term] = request.members.map((member) => askedTerm(cluster, namespace, member));
  const start = term?.from ?? (dates.startsAt === undefined ? undefined : cluster.now());
  const [from, until] = [start, term?.until].map((time) => (time === undefined ? time : timestamp(time)));
  const verdict = shape
    ? yield* verdictOnGroup(cluster, groupOrderRequest(request, shape))
    : withHost(cluster, yield* verdictOnOrder(cluster, judge(cluster, request)));
  const isCut =
    verdict.verdict === 'Fits' && (term?.until ?? Infinity) < (start ?? 0) + (dates.duration ?? Infinity);
  const message =
    withOwnUse(cluster, namespace, verdict) +
    (isCut ? " It would end with its namespace's access to GPUs." : '');
  const object = `${shape ? `a group of ${counted(shape.replicas, 'member')}` : 'an order'} of ${count} ${className}`;
  return { object, namespace, ...verdict, message, from, until, replicas: shape?.replicas };
}

function withHost(cluster: Cluster, verdict: Verdict): Verdict {
  const { nearest, nodeName } = verdict;
  return nearest || nodeName === undefined ? verdict : { ...verdict, nearest: nearestRow(cluster, nodeName) };
}

function* about(cluster: Cluster, kind: ObjectKind, key: string): Steps<Verdict | undefined> {
  const { claims, groups, pods, vmis, vms } = cluster.objects;
  const [claim, group, pod] = [claims.get(key), groups.get(key), pods.get(key)];
  const [vmi, vm] = [vmis.get(key), vms.get(key)];
  if (kind === 'group') return group && (yield* aboutGroup(cluster, group));
  if (kind === 'claim') return claim && (yield* withQueue(cluster, yield* aboutClaim(cluster, claim)));
  if (kind === 'pod') return pod && (yield* withQueue(cluster, yield* aboutPod(cluster, pod), pod));
  if (kind === 'vm' && vm && (!vmi || vmi.finished))
    return yield* withQueue(cluster, yield* aboutStoppedVm(cluster, vm));
  return vmi && (yield* withQueue(cluster, yield* aboutConsumer(cluster, vmi), currentPod(cluster, vmi)));
}
