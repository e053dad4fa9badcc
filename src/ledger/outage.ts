import { isMassFailure, lastCalm } from '../../policy/claim/health.js';
import { serves, servesClaim } from '../../policy/fit/eligibility.js';
import { type Claim, grantedOn } from '../../policy/model/claim.js';
import { isGpu, type Objects } from '../../policy/model/cluster.js';

/** A node with no holds that stopped serving longer ago than this was retired, and is no part of a failure. */
const TOGETHER_MS = 300_000;

/** Follows since when holds have not been served, and how many GPU nodes fail at once. */
export class Outage {
  /** Each with when it last recovered, if it has. */
  readonly #gpuNodes = new Map<string, number | undefined>();
  readonly #offering = new Set<string>();
  readonly #notReady = new Set<string>();
  /** The nodes that no longer offer the class of one of their holds. */
  readonly #failingHolds = new Set<string>();
  /** When each node that has offered a class stopped offering any. */
  readonly #stoppedAt = new Map<string, number>();
  /** Those that are in any of the three above. */
  readonly #suspect = new Set<string>();
  /** By node, and then by the claim's UID. */
  readonly #unservedSince = new Map<string, ReadonlyMap<string, number>>();
  #calmSince = -Infinity;

  constructor(private readonly objects: Objects) {}

  get isMassFailure(): boolean {
    return this.#calmSince === Infinity;
  }

  /** When the last mass failure ended; Infinity during one. */
  get calmSince(): number {
    return this.#calmSince;
  }

  /** The GPU nodes that are NotReady, or have stopped serving. */
  failing(): ReadonlySet<string> {
    return this.#failingHolds.size === 0 ? this.#notReady : this.#suspect;
  }

  unservedSince(claim: Claim): number | undefined {
    return this.#unservedSince.get(grantedOn(claim) ?? '')?.get(claim.uid);
  }

  /** After a change to a node, a hold on it or a class. It says what that has begun or ended. */
  update(name: string, now: number): { readonly unserved: boolean; readonly massFailure: boolean } {
    const holds = this.objects.claims.by('node', name).filter((claim) => grantedOn(claim) === name);
    const unserved = this.#updateHolds(name, holds, now);
    this.#updateNode(name, holds, now);
    const failing = isMassFailure(this.failing().size, this.#gpuNodes.size);
    const massFailure = failing !== this.isMassFailure;
    if (massFailure) this.#calmSince = failing ? Infinity : now;
    return { unserved, massFailure };
  }

  /**
   * To be called once the first list is whole. That arrives one node at a time, so what looked like a mass
   * failure halfway through it was none; and one that ended before we started shows only in the nodes. A hold whose
   * class had yet to be listed looked unserved.
   */
  recallPast(now: number): void {
    for (const [name, since] of this.#unservedSince)
      this.#unservedSince.set(name, new Map(Array.from(since.keys(), (uid) => [uid, now])));
    if (this.isMassFailure) return;
    const recoveries = [...this.#gpuNodes.values()].filter((time) => time !== undefined);
    this.#calmSince = lastCalm(recoveries, this.failing().size, this.#gpuNodes.size);
  }

  #updateHolds(name: string, holds: readonly Claim[], now: number): boolean {
    const { objects } = this;
    const [node, before] = [objects.nodes.get(name), this.#unservedSince.get(name)];
    const unserved = holds.filter((claim) => node && !servesClaim({ objects }, node, claim));
    if (unserved.length === 0) return this.#unservedSince.delete(name);
    this.#unservedSince.set(name, new Map(unserved.map(({ uid }) => [uid, before?.get(uid) ?? now])));
    return unserved.some(({ uid }) => !before?.has(uid));
  }

  #updateNode(name: string, holds: readonly Claim[], now: number): void {
    const { objects } = this;
    const node = objects.nodes.get(name);
    const classes = node ? [...objects.classes.values()] : [];
    const offered = classes.filter(
      (each) => node && serves(node, each) && node.allocatable[each.resource] !== 0,
    );
    const failsHolds = classes.some(
      (each) => !offered.includes(each) && holds.some((claim) => claim.className === each.name),
    );
    if (this.#failingHolds.size === 0) this.#forgetRetired(now);
    if (!node || offered.length > 0) this.#stoppedAt.delete(name);
    else if (this.#offering.has(name)) this.#stoppedAt.set(name, now);
    const hasGpus =
      failsHolds ||
      this.#stoppedAt.has(name) ||
      Object.keys(node?.allocatable ?? {}).some((each) => isGpu({ objects }, each));
    if (hasGpus) this.#gpuNodes.set(name, node?.recoveredAt);
    else this.#gpuNodes.delete(name);
    toggle(this.#offering, name, offered.length > 0);
    toggle(this.#failingHolds, name, failsHolds);
    toggle(this.#notReady, name, hasGpus && node?.ready === false);
    toggle(this.#suspect, name, failsHolds || this.#notReady.has(name) || this.#stoppedAt.has(name));
  }

  #forgetRetired(now: number): void {
    for (const [name, at] of this.#stoppedAt) {
      if (now - at <= TOGETHER_MS) return;
      this.#stoppedAt.delete(name);
      toggle(this.#suspect, name, this.#notReady.has(name));
    }
  }
}

function toggle(set: Set<string>, name: string, isIn: boolean): void {
  if (isIn) set.add(name);
  else set.delete(name);
}
