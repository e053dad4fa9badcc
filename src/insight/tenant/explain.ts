// What `explain` and /explain answer a tenant.
import type { Claim } from '../../../policy/model/claim.js';
import type { Pod } from '../../../policy/model/consumer.js';
import { type Group, groupOf } from '../../../policy/model/group.js';
import { explaining } from '../explain/explain.js';
import { type Explanation, type Question, QuestionError } from '../explain/explanation.js';
import type { Job } from '../explain/read-job.js';
import type { Waiter } from '../rows/waits.js';
import { collect, type Steps } from '../steps.js';
import { counted } from '../text/layout.js';
import { OperatorsOnly, pick, type TenantExplanation } from './answers.js';
import { aboutOwnClaim, aboutOwnConsumer, aboutOwnGroup, type Finding, says, waits } from './objects.js';
import { aboutOwnOrder } from './orders.js';
import type { Own } from './own.js';
import { isWaitReason, told } from './reasons.js';
import { ownBudgetRows, ownClaimRow, ownGroupRow, ownWaiters } from './rows.js';

export type OwnQuestion = Extract<Question, { namespace: string }>;
type AboutObject = Extract<OwnQuestion, { name: string }>;

const MOST_EVENTS = 10;
const MOST_NAMED = 5;

/** The reasons that depend on nothing but the namespace's own objects. */
const OF_NAMES = ['ClaimMissing', 'ClaimInUse', 'NameTaken', 'InvalidClaims', 'Expired'];

/** It refuses before anything is looked up, so that the refusal does not say which nodes exist. */
export function ownQuestion(question: Question): OwnQuestion {
  if ('namespace' in question) return question;
  throw new OperatorsOnly('a node serves other namespaces too, so only an operator may ask about it');
}

export function* explainingOwn(own: Own, question: OwnQuestion, job?: Job): Steps<TenantExplanation> {
  const { namespace, cluster } = own;
  const { about, ...verdict } =
    question.kind === 'order'
      ? yield* aboutOwnOrder(own, question)
      : { object: `${question.kind}/${question.name}`, ...(yield* aboutObject(own, question, job)) };
  const claims = about.filter((object): object is Claim => 'isTemplate' in object);
  const groups = new Set([
    ...about.filter((object): object is Group => 'replicas' in object),
    ...claims.flatMap((claim) => groupOf(cluster, claim) ?? []),
  ]);
  const uids = new Set(about.map(({ uid }) => uid));
  const events = own.events.filter(({ uid }) => uids.has(uid)).slice(-MOST_EVENTS);
  return {
    view: 'tenant',
    namespace,
    ...verdict,
    claims: claims.map(ownClaimRow),
    groups: [...groups].map(ownGroupRow),
    nodes: [],
    budgets: verdict.verdict === 'Waits' || question.kind === 'order' ? ownBudgetRows(own) : [],
    events: events.map((event) => ({
      ...pick(event, ['time', 'object', 'reason', 'message']),
      ...(isWaitReason(event.reason) && event.reason !== 'WriteRefused' && told(event, namespace)),
    })),
  };
}

function* waitingIn(own: Own): Steps<Map<string, Waiter>> {
  return new Map((yield* ownWaiters(own)).map((waiter) => [waiter.object, waiter]));
}

function* aboutObject(own: Own, question: AboutObject, job: Job | undefined): Steps<Finding> {
  const { namespace, cluster, unread } = own;
  const { claims, groups, pods, vmis, vms } = cluster.objects;
  const { kind, name } = question;
  const key = `${namespace}/${name}`;
  const [claim, group, vmi] = [claims.get(key), groups.get(key), vmis.get(key)];
  if (kind === 'claim' && claim) return aboutOwnClaim(own, claim);
  if (kind === 'group' && group) return aboutOwnGroup(own, group);
  if (job) return yield* aboutJob(own, question, job);
  if (kind === 'vm' && vms.get(key) && (!vmi || vmi.finished))
    return yield* beforeItsPod(own, question, 'It is stopped.');
  const consumer = kind === 'pod' ? pods.get(key) : kind.startsWith('vm') ? vmi : undefined;
  if (consumer) return aboutOwnConsumer(own, consumer, yield* waitingIn(own));
  const hint = kind === 'claim' || kind === 'group' ? '' : ', or has nothing to do with GPUs';
  const blind = unread.length > 0 ? `, as far as can be seen without ${unread.join(', ')}` : '';
  throw new QuestionError(404, `${kind}/${name} is not in namespace ${namespace}${hint}${blind}`);
}

/** A stopped VM, or a Job with no pods, goes by the claims that it names. */
function* beforeItsPod(own: Own, question: AboutObject, state: string, job?: Job): Steps<Finding> {
  const { namespace, cluster } = own;
  // With no nodes, this says which claims it names and what is wrong with those names, and no more.
  const named = (yield* explaining(cluster, question, job)) as Explanation;
  const claims = named.claims.flatMap(({ name }) => cluster.objects.claims.get(`${namespace}/${name}`) ?? []);
  const { reason = '', message } = named;
  if (named.verdict === 'Unconcerned') return says('Unconcerned', message, claims);
  if (OF_NAMES.includes(reason)) return waits(namespace, { reason, message }, claims);
  if (claims.length === 0) return says('Waits', `${state} No claim holds GPUs for it yet.`);
  for (const claim of claims) {
    const finding = aboutOwnClaim(own, claim);
    if (finding.verdict !== 'Placed')
      return {
        ...finding,
        message: `${state} For GPUClaim ${claim.name}: ${finding.message}`,
        about: claims,
      };
  }
  return says('Fits', `${state} Its claims hold their GPUs.`, claims);
}

function* aboutJob(own: Own, question: AboutObject, job: Job): Steps<Finding> {
  const { namespace, cluster } = own;
  const waiting = yield* waitingIn(own);
  const findings = yield* collect(job.pods, (name): [Pod, Finding] | undefined => {
    const pod = cluster.objects.pods.get(`${namespace}/${name}`);
    return pod && [pod, aboutOwnConsumer(own, pod, waiting)];
  });
  if (findings.length === 0) {
    const state = job.object?.spec?.suspend ? 'It is suspended.' : 'It has no pods yet.';
    return yield* beforeItsPod(own, question, state, job);
  }
  const byState = new Map<string, string[]>();
  for (const [{ name }, { verdict, reason }] of findings) {
    const state = verdict === 'Waits' ? (reason ?? 'Pending') : verdict;
    if (!byState.get(state)?.push(name)) byState.set(state, [name]);
  }
  const pods = Array.from(byState, ([state, all]) => ({
    state,
    count: all.length,
    pods: all.slice(0, MOST_NAMED),
  }));
  const about = [...new Set(findings.flatMap(([, finding]) => finding.about))];
  const summary = `It has ${job.isCut ? 'over ' : ''}${counted(findings.length, 'unfinished pod')}.`;
  const [pod, finding] = findings.find(([, { verdict }]) => verdict === 'Waits') ?? [];
  return pod && finding
    ? { ...finding, message: `${summary} For pod/${pod.name}: ${finding.message}`, pods, about }
    : { ...says(byState.has('Placed') ? 'Placed' : 'Unconcerned', summary, about), pods };
}
