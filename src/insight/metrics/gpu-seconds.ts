import { serves } from '../../../policy/fit/eligibility.js';
import { type Claim, heldOn } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Core } from '../../core/core.js';
import type { Clock } from '../../runtime/clock.js';
import { borrowerRows } from '../rows/borrowers.js';

export interface Meter {
  readonly namespace: string;
  readonly className: string;
  held: number;
  idle: number;
  borrowed: number;
  heldSeconds: number;
  idleSeconds: number;
  borrowedSeconds: number;
  readAt: number;
  changedAt: number;
}

type Use = Pick<Claim, 'namespace' | 'className' | 'count'>;

/** Long enough for a scrape to see a meter's last value. */
const KEPT_MS = 3_600_000;

/** Adds up held, idle and borrowed units over time, from one change to the next. */
export class GpuSeconds {
  readonly #meters = new Map<string, Meter>();
  /** What is counted as borrowed, by node. */
  readonly #loans = new Map<string, Use[]>();
  readonly #clock: Clock;
  #sweptAt: number;

  constructor({ ledger, cluster, clock }: Core) {
    this.#clock = clock;
    this.#sweptAt = clock.monotonic();
    for (const claim of ledger.objects.claims.values()) this.#count(claim, 1);
    for (const { name } of ledger.objects.nodes.values()) this.#recountLoans(cluster, name);
    ledger.subscribe((change) => {
      if (change.of === 'claims') {
        this.#count(change.previous, -1);
        this.#count(change.next, 1);
      } else if (change.of === 'pods') {
        const pod = change.next ?? change.previous;
        if (!pod?.borrows || pod.node === undefined) return;
        this.#recountLoans(cluster, pod.node);
      } else if (change.of === 'account' && change.previous.borrowed + change.next.borrowed > 0) {
        this.#recountLoans(cluster, change.node);
      } else return;
      // Namespaces come and go also where nobody scrapes.
      if (clock.monotonic() - this.#sweptAt > KEPT_MS) this.read();
    });
  }

  read(): Readonly<Meter>[] {
    this.#sweptAt = this.#clock.monotonic();
    for (const [key, meter] of this.#meters) {
      this.#advance(meter);
      if (meter.held + meter.borrowed === 0 && meter.readAt - meter.changedAt > KEPT_MS)
        this.#meters.delete(key);
    }
    return [...this.#meters.values()];
  }

  #count(claim: Claim | undefined, sign: number): void {
    if (!claim || heldOn(claim) === undefined) return;
    const meter = this.#beforeChange(claim);
    meter.held += sign * claim.count;
    if (claim.phase === 'Bound') meter.idle += sign * claim.count;
  }

  #recountLoans(cluster: Cluster, node: string): void {
    for (const loan of this.#loans.get(node) ?? []) this.#beforeChange(loan).borrowed -= loan.count;
    const loans = loansOn(cluster, node);
    for (const loan of loans) this.#beforeChange(loan).borrowed += loan.count;
    if (loans.length > 0) this.#loans.set(node, loans);
    else this.#loans.delete(node);
  }

  #beforeChange({ namespace, className }: Use): Meter {
    const key = `${namespace}/${className}`;
    const zero = { held: 0, idle: 0, borrowed: 0, heldSeconds: 0, idleSeconds: 0, borrowedSeconds: 0 };
    const meter = this.#meters.get(key) ?? { namespace, className, ...zero, readAt: 0, changedAt: 0 };
    this.#meters.set(key, meter);
    this.#advance(meter);
    meter.changedAt = meter.readAt;
    return meter;
  }

  #advance(meter: Meter): void {
    const now = this.#clock.monotonic();
    const seconds = (now - meter.readAt) / 1000;
    meter.heldSeconds += meter.held * seconds;
    meter.idleSeconds += meter.idle * seconds;
    meter.borrowedSeconds += meter.borrowed * seconds;
    meter.readAt = now;
  }
}

function loansOn(cluster: Cluster, name: string): Use[] {
  const { nodes, pods, classes } = cluster.objects;
  const node = nodes.get(name);
  return pods
    .by('borrower', name)
    .flatMap((pod) => borrowerRows(cluster, pod))
    .flatMap(({ namespace, resourceName, count }) => {
      const gpuClass = classes.by('resource', resourceName).find((each) => node && serves(node, each));
      return gpuClass ? { namespace, className: gpuClass.name, count } : [];
    });
}
