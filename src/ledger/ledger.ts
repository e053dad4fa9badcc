// Who has which GPUs, updated one object at a time and with no I/O. For a node and a resource name,
//
//     free = allocatable − held − raw − reserved − assumed − booked
//
// Borrowers stand outside that sum: they use units that are free or held, and leave when those are wanted.
// The host's CPU and memory are counted alike, less what the pods without GPUs request.
// The catalog has a view of each object. `charges.ts` says what a claim or a pod takes, given those and the
// reservations. A change recomputes the charges that it touches, and the tally books the difference to the
// nodes' accounts and to the namespaces' spending. Listeners hear of it once all of that is whole again.
import { isDeepStrictEqual } from 'node:util';
import { type Claim, grantedOn } from '../../policy/model/claim.js';
import { type Charge, isGpu, type Objects, podByUid, type Rows } from '../../policy/model/cluster.js';
import type { OrdinaryPod, Pod } from '../../policy/model/consumer.js';
import type { Earmark } from '../../policy/model/earmark.js';
import type { Group } from '../../policy/model/group.js';
import type { GpuClass } from '../../policy/model/objects.js';
import type { Reservation } from '../../policy/model/request.js';
import { NO_UNITS } from '../../policy/model/units.js';
import { type AccountChange, Accounts } from './accounts.js';
import type { Calendars } from './calendars.js';
import { Catalog, type Views } from './catalog.js';
import { claimCharges, podCharges } from './charges.js';
import { OrdinaryPods } from './ordinary-pods.js';
import { Outage } from './outage.js';
import { Reservations } from './reservations.js';
import { Spending } from './spending.js';
import { Tally } from './tally.js';

type ObjectEvent = {
  [K in keyof Views]: {
    readonly of: K;
    readonly key: string;
    readonly next: Views[K] | undefined;
    readonly previous: Views[K] | undefined;
  };
}[keyof Views];

export type LedgerEvent =
  | ObjectEvent
  | ({ readonly of: 'account' } & AccountChange)
  /** Less counts against a namespace's budgets than before. */
  | { readonly of: 'refund'; readonly namespace: string }
  /** A term or a booking has come, gone or changed. */
  | { readonly of: 'calendar'; readonly node: string; readonly resource: string; readonly frees: boolean }
  | { readonly of: 'release'; readonly reservation: Reservation }
  /** An earmark has come, gone, or moved to other nodes. */
  | { readonly of: 'earmark'; readonly earmark: Earmark }
  /** A node has stopped serving one of its holds, or serves them all again. */
  | { readonly of: 'unserved'; readonly node: string }
  /** A mass failure began or ended. */
  | { readonly of: 'outage' };

export class Ledger {
  readonly #catalog = new Catalog();
  readonly #reservations = new Reservations();
  readonly #spending = new Spending();
  readonly #listeners = new Set<(event: LedgerEvent) => void>();
  readonly #unsent: LedgerEvent[] = [];
  readonly #accounts = new Accounts(
    () => this.now(),
    (change) => this.#unsent.push({ of: 'account', ...change }),
  );
  readonly #tally = new Tally(this.#accounts, this.#spending, {
    onRefund: (namespace) => this.#unsent.push({ of: 'refund', namespace }),
    onCalendar: (node, resource, frees) => this.#unsent.push({ of: 'calendar', node, resource, frees }),
    assert: (holds, invariant) => this.#assert(holds, invariant),
  });
  readonly #ordinaryPods = new OrdinaryPods(this.#accounts);
  readonly #withholders = new Set<string>();
  #earmarks: readonly Earmark[] = [];
  #countsLoans = true;
  #sending = false;
  #revision = 0;

  readonly objects: Objects & { readonly inventories: Rows<Views['inventories']> } = this.#catalog;
  readonly accounts: Omit<Accounts, 'set' | 'setNode'> = this.#accounts;
  readonly spending: Omit<Spending, 'add'> = this.#spending;
  readonly reservations: Omit<Reservations, 'add' | 'delete'> = this.#reservations;
  readonly ordinaryPods: Pick<OrdinaryPods, 'on'> = this.#ordinaryPods;
  readonly calendars: Omit<Calendars, 'replace'> = this.#tally.calendars;
  readonly outage = new Outage(this.#catalog);

  /** `onBug` is told of a listener that threw and of an invariant that broke. Neither stops a change halfway. */
  constructor(
    private readonly now: () => number,
    private readonly onBug: (error: unknown) => void,
  ) {}

  /** It changes with every object. */
  get revision(): number {
    return this.#revision;
  }

  /** While we cannot evict a borrower, it is a raw pod like any other. */
  get countsLoans(): boolean {
    return this.#countsLoans;
  }

  setCountsLoans(counts: boolean): void {
    if (counts === this.#countsLoans) return;
    this.#countsLoans = counts;
    this.#recharge(
      [],
      [...this.#catalog.pods.values()].flatMap(({ uid, borrows }) => (borrows ? uid : [])),
    );
    this.#send();
  }

  get earmarks(): readonly Earmark[] {
    return this.#earmarks;
  }

  setEarmarks(next: readonly Earmark[]): void {
    const gist = ({ holder, nodes, rank }: Earmark): string => JSON.stringify([holder.uid, [...nodes], rank]);
    const missing = (some: readonly Earmark[], from: readonly Earmark[]): Earmark[] => {
      const there = new Set(from.map(gist));
      return some.filter((earmark) => !there.has(gist(earmark)));
    };
    for (const earmark of [...missing(this.#earmarks, next), ...missing(next, this.#earmarks)])
      this.#unsent.push({ of: 'earmark', earmark });
    this.#earmarks = next;
    this.#send();
  }

  /** What the claim or pod with this UID is charged. */
  chargesOf(uid: string): readonly Charge[] {
    return this.#ordinaryPods.chargesOf(uid) ?? this.#tally.of(uid);
  }

  /** A listener may change the ledger itself. */
  subscribe(listener: (event: LedgerEvent) => void, until?: AbortSignal): void {
    this.#listeners.add(listener);
    until?.addEventListener('abort', () => this.#listeners.delete(listener));
  }

  put<K extends keyof Views>(of: K, key: string, next: Views[K] | undefined): void {
    const table = this.#catalog[of] as { set(key: string, next: Views[K] | undefined): unknown };
    const event = { of, key, next, previous: table.set(key, next) } as ObjectEvent;
    this.#revision++;
    this.#unsent.push(event);
    if (event.of === 'claims') this.#claimChanged(event.previous, event.next);
    else if (event.of === 'groups') this.#groupChanged(event.previous, event.next);
    else if (event.of === 'pods') this.#podChanged(event.previous, event.next);
    else if (event.of === 'classes') this.#classChanged(event.previous, event.next);
    else if (event.of === 'nodes' || event.of === 'inventories') this.#nodeChanged(key);
    this.#send();
  }

  /** `next` is undefined when the pod no longer takes any of its node. */
  putOrdinary(pod: OrdinaryPod, next: OrdinaryPod | undefined): void {
    this.#ordinaryPods.set(pod, next);
    this.#send();
  }

  /** It takes the place of any assumed reservation for the same claims or pod. */
  reserve(wanted: Omit<Reservation, 'from' | 'since'>): Reservation {
    const { node, cause, assumed } = wanted;
    const displaced = this.#reservations.overlapping(wanted);
    if (displaced.some((other) => !other.assumed)) throw new Error('a claim or pod cannot be reserved twice');
    const from = new Map(wanted.claims.map((key) => [key, grantedOn(this.#catalog.claims.get(key))]));
    const reservation = {
      node,
      cause,
      assumed,
      claims: wanted.claims,
      pod: wanted.pod,
      grants: wanted.grants,
      from,
      since: this.now(),
    };
    const before = new Map(this.#accounts.on(node));
    for (const other of displaced) this.#end(other);
    this.#reservations.add(reservation);
    this.#rechargeFor([...displaced, reservation]);
    // An adoption and a resumed move have their units already, on a node that may have failed since.
    for (const [resource, { allocatable, held, raw, reserved }] of this.#accounts.on(node)) {
      const takesMore =
        reserved > (before.get(resource)?.reserved ?? 0) && cause !== 'adoption' && cause !== 'resume';
      if (
        takesMore &&
        isGpu(this, resource) &&
        resource in (this.#catalog.nodes.get(node)?.allocatable ?? {})
      )
        this.#assert(held + raw + reserved <= allocatable, 'no decision overbooks a node');
    }
    this.#send();
    return reservation;
  }

  release(reservation: Reservation): void {
    if (!this.#end(reservation)) return;
    this.#rechargeFor([reservation]);
    this.#send();
  }

  /** Sets the charges of an owner that is no object: what a former leader's late writes could take. */
  withhold(owner: string, charges: readonly Charge[]): void {
    if (charges.length > 0) this.#withholders.add(owner);
    else this.#withholders.delete(owner);
    this.#tally.apply(new Map([[owner, charges]]));
    this.#send();
  }

  withholders(): IterableIterator<string> {
    return this.#withholders.values();
  }

  /**
   * Works everything out afresh, one small step at a time, and puts it right. Each step yields its drift.
   * A reservation follows from no object, so only its maker can tell whether it has leaked.
   */
  *recount(hasLeaked: (reservation: Reservation) => boolean = () => false): Generator<number> {
    const step = (drift: number | boolean): number => {
      this.#send();
      return Number(drift);
    };
    for (const reservation of [...this.#reservations.values()].filter(hasLeaked)) {
      this.release(reservation);
      yield 1;
    }
    for (const claim of this.#catalog.claims.values()) yield step(this.#recharge([claim], []));
    for (const pod of this.#catalog.pods.values()) yield step(this.#recharge([], [pod.uid]));
    for (const uid of this.#tally.owners()) yield step(!this.#isLive(uid) && this.#recharge([], [], uid));
    for (const node of this.#accounts.nodeNames()) yield step(this.#tally.recountNode(node));
    yield step(this.#tally.recountSpending());
  }

  #assert(holds: boolean, invariant: string): void {
    if (!holds) this.onBug(new RangeError(`an invariant of the ledger is broken: ${invariant}`));
  }

  #isLive(uid: string): boolean {
    return (
      this.#withholders.has(uid) ||
      Boolean(podByUid(this, uid) ?? this.#reservations.ofPod(uid) ?? this.#catalog.claims.by('uid', uid)[0])
    );
  }

  #end(reservation: Reservation): boolean {
    const ended = this.#reservations.delete(reservation);
    if (ended) this.#unsent.push({ of: 'release', reservation });
    return ended;
  }

  #claimChanged(previous: Claim | undefined, next: Claim | undefined): void {
    const [keys, pods] = [new Set<string>(), [] as string[]];
    for (const claim of [previous, next]) {
      if (!claim) continue;
      keys.add(claim.key);
      for (const { name } of claim.move?.members ?? []) keys.add(`${claim.namespace}/${name}`);
      pods.push(...this.#podsOf(claim));
    }
    this.#recharge(this.#claimsAt(keys), pods, previous?.uid === next?.uid ? undefined : previous?.uid);
    if (grantedOn(previous) === grantedOn(next) && previous?.uid === next?.uid) return;
    for (const node of [grantedOn(previous), grantedOn(next)])
      if (node !== undefined) this.#watchForOutage(node);
  }

  #groupChanged(previous: Group | undefined, next: Group | undefined): void {
    if (previous?.uid === next?.uid && isDeepStrictEqual(previous?.grant, next?.grant)) return;
    const uids = new Set([previous, next].flatMap((group) => group?.uid ?? []));
    const claims = [...uids].flatMap((uid) => this.#catalog.claims.by('group', uid));
    this.#recharge(claims, []);
    for (const node of new Set(claims.map(grantedOn))) if (node !== undefined) this.#watchForOutage(node);
  }

  #podChanged(previous: Pod | undefined, next: Pod | undefined): void {
    const uids = [previous, next].flatMap((pod) => pod?.uid ?? []);
    const reservation =
      previous && previous.uid !== next?.uid ? this.#reservations.ofPod(previous.uid) : undefined;
    if (reservation?.assumed && this.#end(reservation)) this.#rechargeFor([reservation]);
    this.#recharge([], uids);
  }

  #classChanged(previous: GpuClass | undefined, next: GpuClass | undefined): void {
    const shapeOf = (gpuClass?: GpuClass): unknown => [
      gpuClass?.resource,
      gpuClass?.perUnit,
      gpuClass?.selector,
      gpuClass?.booking.turnaround,
    ];
    if (isDeepStrictEqual(shapeOf(previous), shapeOf(next))) return;
    const claims = this.#catalog.claims.by('class', (next ?? previous)?.name ?? '');
    const pods = claims.flatMap((claim) => this.#podsOf(claim));
    this.#recharge(claims, pods);
    for (const { name } of this.#catalog.nodes.values()) this.#watchForOutage(name);
  }

  #nodeChanged(name: string): void {
    const { nodes, inventories } = this.#catalog;
    this.#accounts.setNode(name, nodes.get(name), inventories.get(name)?.unhealthy ?? NO_UNITS);
    this.#watchForOutage(name);
  }

  #watchForOutage(name: string): void {
    const { unserved, massFailure } = this.outage.update(name, this.now());
    if (unserved) this.#unsent.push({ of: 'unserved', node: name });
    if (massFailure) this.#unsent.push({ of: 'outage' });
  }

  /** The UIDs of the pods whose charge depends on a claim. */
  #podsOf({ key, attachedTo }: Claim): string[] {
    return [attachedTo?.podUid, this.#reservations.ofClaim(key)?.pod?.uid].filter((uid) => uid !== undefined);
  }

  #claimsAt(keys: Iterable<string>): Claim[] {
    return [...keys].map((key) => this.#catalog.claims.get(key)).filter((claim) => claim !== undefined);
  }

  #rechargeFor(reservations: readonly Reservation[]): void {
    this.#recharge(
      this.#claimsAt(reservations.flatMap(({ claims }) => claims)),
      reservations.flatMap(({ pod }) => pod?.uid ?? []),
    );
  }

  #recharge(claims: readonly Claim[], podUids: readonly string[], goneUid?: string): boolean {
    const updates = new Map<string, readonly Charge[]>(goneUid === undefined ? [] : [[goneUid, []]]);
    for (const claim of claims) updates.set(claim.uid, claimCharges(this, claim));
    for (const uid of podUids) {
      // The scheduler can ask about a pod before our watch shows it.
      const reservation = this.#reservations.ofPod(uid);
      const pod = podByUid(this, uid) ?? (reservation?.assumed ? reservation.pod : undefined);
      if (pod) updates.set(uid, podCharges(this, pod));
      else if (!this.#catalog.claims.by('uid', uid)[0]) updates.set(uid, []);
    }
    return this.#tally.apply(updates);
  }

  #send(): void {
    if (this.#sending) return;
    this.#sending = true;
    // Events that listeners cause join the end of the list while it is being read.
    for (const event of this.#unsent) {
      for (const listener of this.#listeners) {
        try {
          listener(event);
        } catch (error) {
          this.onBug(error);
        }
      }
    }
    this.#unsent.length = 0;
    this.#sending = false;
  }
}
