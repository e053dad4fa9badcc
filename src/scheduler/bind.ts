// Bind: the only authority. It checks everything again, however long ago filter passed the node.
import { isUnderWay } from '../../policy/claim/sets.js';
import { refusalOn } from '../../policy/fit/filters.js';
import { isUncounted } from '../../policy/fit/uncounted.js';
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import { claimsOf, type Plan } from '../../policy/model/request.js';
import { NO_UNITS } from '../../policy/model/units.js';
import type { BindRequest } from '../../policy/model/verbs.js';
import { podRequest } from '../../policy/plan/requests.js';
import { schedule } from '../../policy/plan/schedule.js';
import { PODS } from '../api/kinds.js';
import { podView } from '../api/views/consumer.js';
import { commit, type Failure } from '../commit/commit.js';
import type { Context } from '../commit/context.js';
import { about } from '../commit/journal.js';
import { ABANDONED, ELSEWHERE, POD_GONE, type PodStep, postBinding } from '../commit/pod-step.js';
import { type KubeApi, unlessMissing } from '../kube/api.js';
import { messageOf } from '../runtime/runtime.js';
import type { Activations } from './activations.js';

/** How long a bind waits for our watches to show the pod's VMI and claims. */
const LAG_MS = 2000;
/** kube-scheduler hangs up after 5 s by default. After our answer, writes go on but no new Binding is begun. */
const ANSWER_WITHIN_MS = 4500;

interface Attempt {
  readonly node: string;
  readonly answer: Promise<Failure>;
  /** Resolves later than `answer`: when the ledger has the result. */
  readonly ended: Promise<void>;
}

type Verdict = Plan | { readonly refusal: string; readonly transient: boolean };

export class Binder {
  readonly #attempts = new Map<string, Attempt>();

  constructor(
    private readonly context: Context,
    private readonly activations: Activations,
    /** Whether a refusal stands. If not, the pod is bound as it is. */
    private readonly upholds: (pod: Pod, refusal: string) => boolean,
  ) {}

  async bind(request: BindRequest): Promise<Failure> {
    const { runtime, journal } = this.context;
    let abandoned = false;
    const answer = await new Promise<Failure>((resolve) => {
      const cancel = runtime.clock.after(ANSWER_WITHIN_MS, () => {
        abandoned = true;
        resolve(ABANDONED);
      });
      void this.#afterEarlier(request, () => abandoned)
        .then(resolve)
        .finally(cancel);
    });
    if (answer !== undefined)
      journal.record({
        ...about('pod', request),
        action: 'BindRefused',
        node: request.node,
        message: answer,
      });
    return answer;
  }

  /** Resolves when the binds under way have their answers. */
  async drain(): Promise<void> {
    await Promise.all([...this.#attempts.values()].map((attempt) => attempt.answer));
  }

  /** After a time-out the scheduler can send a second bind, for another node, while the first is in flight. */
  async #afterEarlier(request: BindRequest, isAbandoned: () => boolean): Promise<Failure> {
    const { uid, node } = request;
    for (let earlier = this.#attempts.get(uid); earlier; earlier = this.#attempts.get(uid)) {
      if ((await earlier.answer) === undefined) return earlier.node === node ? undefined : ELSEWHERE;
      await earlier.ended;
    }
    if (isAbandoned()) return 'an earlier bind of the pod was under way';
    let report: (answer: Failure) => void = () => undefined;
    const answer = new Promise<Failure>((resolve) => (report = resolve));
    const ended = this.#attempt(request, { is: 'bind', report, isAbandoned })
      .catch((error: unknown) =>
        this.context.runtime.signal.aborted ? 'this replica no longer leads' : messageOf(error),
      )
      .then((result) => {
        this.#attempts.delete(uid);
        report(result);
      });
    this.#attempts.set(uid, { node, answer, ended });
    return answer;
  }

  async #attempt(request: BindRequest, step: PodStep & { is: 'bind' }): Promise<Failure> {
    const { cluster, store, changes, assumed } = this.context;
    const { uid, node, namespace } = request;
    const asItIs = async (): Promise<Failure> =>
      step.isAbandoned() ? ABANDONED : bindAsItIs(store.api, request);
    if (!podByUid(cluster, uid)) {
      const object = await store.read('pods', request);
      if (object?.metadata?.uid !== uid) return POD_GONE;
      if (step.isAbandoned() || !podView(object, 0)) return asItIs();
    }
    const decideNow = (pod = podByUid(cluster, uid)): Verdict | undefined =>
      pod && pod.node === undefined ? decide(cluster, pod, node) : undefined;
    const isFinal = (verdict: Verdict | undefined): boolean =>
      !verdict || 'moves' in verdict || !verdict.transient;
    let verdict = decideNow();
    if (!isFinal(verdict)) {
      await changes.until(namespace, () => isFinal(decideNow()), LAG_MS);
      verdict = decideNow();
    }
    const pod = podByUid(cluster, uid);
    if (pod?.namespace !== namespace || pod.name !== request.name) return POD_GONE;
    if (!verdict) return pod.node === node ? undefined : ELSEWHERE;
    if ('moves' in verdict) return commit(this.context, verdict, step);
    if (verdict.transient) this.activations.record(pod, { is: 'bindTimedOut' });
    assumed.forget({ claims: [], pod });
    return this.upholds(pod, verdict.refusal) ? verdict.refusal : asItIs();
  }
}

function decide(cluster: Cluster, pod: Pod, node: string): Verdict {
  const asked = podRequest(cluster, pod, [node]);
  if (asked.is === 'refused') return { refusal: asked.message, transient: false };
  const claims = asked.is === 'request' ? claimsOf(asked.request.members) : [];
  if (isUnderWay(cluster, claims, pod))
    return { refusal: "the pod's GPUClaims are being placed", transient: true };
  const uncounted: Plan = {
    assignment: { node, cause: 'start', claims, pod, attach: undefined, needs: NO_UNITS },
    moves: [],
  };
  if (asked.is === 'unaccounted') return uncounted;
  if (asked.unseen !== undefined) return { refusal: asked.unseen, transient: true };
  const result = schedule(cluster, asked.request);
  if (result.plan) return result.plan;
  if (!result.demand) return { refusal: result.wait.message, transient: false };
  const isKnown = cluster.node(node) !== undefined;
  return isKnown && isUncounted(result.demand, node)
    ? uncounted
    : { refusal: refusalOn(result.demand, node), transient: false };
}

/** For a pod that takes nothing from the ledger, and for every pod that observe mode would have refused. */
export async function bindAsItIs(
  api: KubeApi,
  { namespace, name, uid, node }: BindRequest,
): Promise<Failure> {
  try {
    await postBinding(api, { namespace, name, uid }, node);
    return undefined;
  } catch (error) {
    const pod = await unlessMissing(api.get(PODS, { namespace, name })).catch(() => undefined);
    return pod?.metadata?.uid === uid && pod.spec?.nodeName === node ? undefined : messageOf(error);
  }
}
