// The fence against a former leader. Its last writes may still be on their way, each conditional on the
// resourceVersion that an object has now. So we change every such object. Until one has changed, or no request
// can be that late any more, its claims are locked and its units withheld; all else is decided meanwhile.
import { lateBindingOf, lateGrantOf, type LateWrite, lateWriteTo } from '../../policy/claim/late-writes.js';
import type { Claim } from '../../policy/model/claim.js';
import { gpuUnits, podByUid } from '../../policy/model/cluster.js';
import { isWaiting, type Pod } from '../../policy/model/consumer.js';
import type { Group } from '../../policy/model/group.js';
import { isEmpty } from '../../policy/model/units.js';
import { FINALIZER } from '../api/keys.js';
import { sleep } from '../runtime/clock.js';
import { stopper } from '../runtime/process.js';
import { inSlices } from '../runtime/slices.js';
import { type Context, inBackground } from './context.js';
import { Withheld } from './withheld.js';
import { LONGEST_REQUEST_MS } from './writer.js';
import { bumpPod, fenceClaim } from './writes.js';

/** Giving withheld units back takes a look at every node. */
const SHRINK_EVERY_MS = 500;

interface Unfenced {
  readonly object: Claim | Group | Pod;
  readonly late: LateWrite;
  /** They take it out of what is withheld, and unlock its claims. */
  readonly endings: readonly (() => void)[];
}

export class Fence {
  readonly #unfenced = new Map<string, Unfenced>();
  readonly #withheld: Withheld;
  readonly #done = stopper();
  #isWhole = false;
  #hasShrunk = false;

  constructor(private readonly context: Context) {
    this.#withheld = new Withheld(context);
    const { ledger, runtime } = context;
    runtime.signal.addEventListener('abort', () => {
      // Whoever waits for a lock has units reserved, and gives them back on finding the term over.
      for (const uid of this.#unfenced.keys()) this.#lift(uid);
      this.#done.abort();
    });
    this.done.addEventListener('abort', () => inBackground(context, this.#withheld.end()));
    ledger.subscribe((event) => {
      if ((event.of === 'claims' || event.of === 'groups' || event.of === 'pods') && event.previous)
        this.#lift(event.previous.uid);
    }, this.#done.signal);
  }

  /** Aborts once no late write can land. */
  get done(): AbortSignal {
    return this.#done.signal;
  }

  /** Once it resolves, it is safe to decide. The ledger must have been filled by lists that began in this term. */
  async begin(): Promise<void> {
    const { cluster, runtime } = this.context;
    const { claims, groups, pods } = cluster.objects;
    const others: Pod[] = [];
    inBackground(this.context, this.#expire());
    await inSlices(runtime, claims.values(), (claim) =>
      this.#add(claim, lateWriteTo(cluster, claim, claim.finalizers.includes(FINALIZER.claim))),
    );
    await inSlices(runtime, groups.values(), (group) => this.#add(group, lateGrantOf(cluster, group)));
    await inSlices(runtime, pods.values(), (pod) => {
      if (!this.#add(pod, lateBindingOf(cluster, pod)) && this.#waitsForNudge(pod)) others.push(pod);
    });
    await this.#withheld.begin(this.done);
    this.#isWhole = true;
    if (this.#unfenced.size === 0) this.#done.abort();
    inBackground(this.context, this.#send(others));
    inBackground(this.context, this.#keepShrinking());
  }

  #add(object: Claim | Group | Pod, late: LateWrite | undefined): boolean {
    if (!late) return false;
    const forget = this.#withheld.add(object.namespace, late, 'adopt' in object);
    const unlock = this.context.locks.hold(late.claims);
    this.#unfenced.set(object.uid, { object, late, endings: [forget, unlock] });
    return true;
  }

  #lift(uid: string): void {
    const unfenced = this.#unfenced.get(uid);
    if (!unfenced) return;
    this.#unfenced.delete(uid);
    for (const end of unfenced.endings) end();
    this.#hasShrunk = true;
    if (this.#isWhole && this.#unfenced.size === 0) this.#done.abort();
  }

  /** We do not know which nodes it was refused on. Changing it has kube-scheduler ask again. */
  #waitsForNudge(pod: Pod | undefined): boolean {
    if (!isWaiting(pod) || pod.gated || pod.gatedByOthers) return false;
    return pod.claimRefs !== undefined || !isEmpty(gpuUnits(this.context.cluster, pod));
  }

  async #send(others: readonly Pod[]): Promise<void> {
    const { runtime } = this.context;
    await inSlices(runtime, [...this.#unfenced.values()], ({ object, late }) => {
      const first = this.#withheld.couldLand(late);
      inBackground(this.context, 'kind' in object ? this.#bump(object, first) : this.#change(object, first));
    });
    await inSlices(runtime, others, (pod) => inBackground(this.context, this.#bump(pod, false)));
  }

  #bump(pod: Pod, first: boolean): Promise<unknown> {
    const { cluster, writer } = this.context;
    const isWanted = (): boolean =>
      this.#unfenced.has(pod.uid) || this.#waitsForNudge(podByUid(cluster, pod.uid));
    return writer.send(bumpPod('fence', pod), { isWanted, first });
  }

  async #change(claim: Claim | Group, first: boolean): Promise<void> {
    const { writer, backoffs, runtime } = this.context;
    const isWanted = (): boolean => this.#unfenced.has(claim.uid) && !this.done.aborted;
    while (isWanted() && (await writer.send(fenceClaim(claim), { isWanted, first })).is === 'refused')
      await sleep(
        runtime.clock,
        (backoffs.retryAt('fence', claim.uid) ?? 0) - runtime.clock.now(),
        this.done,
      );
  }

  async #keepShrinking(): Promise<void> {
    while (!this.done.aborted) {
      await sleep(this.context.runtime.clock, SHRINK_EVERY_MS, this.done);
      if (!this.#hasShrunk) continue;
      this.#hasShrunk = false;
      await this.#withheld.shrink(this.done);
    }
  }

  async #expire(): Promise<void> {
    const { runtime } = this.context;
    await sleep(runtime.clock, LONGEST_REQUEST_MS, this.done);
    await inSlices(runtime, this.#unfenced.keys(), (uid) => this.#lift(uid));
  }
}
