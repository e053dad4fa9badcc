// What the controllers do with the policy's answers, with no API server between them and the ledger.
import type { Claim } from '../../../../policy/model/claim.js';
import type { Cluster } from '../../../../policy/model/cluster.js';
import type { Group } from '../../../../policy/model/group.js';
import type { GpuClass } from '../../../../policy/model/objects.js';
import type { Assignment, Request } from '../../../../policy/model/request.js';
import { groupRequest, scheduleGroup } from '../../../../policy/plan/group.js';
import { schedule } from '../../../../policy/plan/schedule.js';
import { moveOffEarmark } from '../../../../policy/queue/clear.js';
import { NO_EARMARKING, nextEarmarks } from '../../../../policy/queue/earmarks.js';
import { lineOf, requestOf, type Waiter } from '../../../../policy/queue/line.js';
import type { Ledger } from '../../../ledger/ledger.js';
import { emptyFleet, RESOURCE, type Setup, SIMULATED } from '../ledger.js';
import { granted, type Ordered, used } from './objects.js';

export class QueueingFleet {
  now = 0;
  moves = 0;
  readonly cluster: Cluster;
  readonly #ledger: Ledger;
  readonly #class: GpuClass;
  #earmarking = NO_EARMARKING;
  /** The UIDs of those in line that have been tried since anything changed that could help them. */
  readonly #tried = new Set<string>();
  /** The keys of the idle holds. Without any, no search for room could find some. */
  readonly #idle = new Set<string>();

  constructor(setup: Setup) {
    const { ledger, cluster, gpuClass } = emptyFleet(setup, () => this.now);
    [this.#ledger, this.cluster, this.#class] = [ledger, cluster, gpuClass];
    ledger.subscribe(({ of }) => of === 'earmark' && this.#tried.clear());
  }

  get free(): number {
    return this.cluster.totalFree(RESOURCE);
  }

  /** When someone will have waited long enough to earmark. */
  get changesAt(): number {
    return this.#earmarking.changesAt;
  }

  add({ group, claims }: Ordered): void {
    if (group) this.#ledger.put('groups', group.key, group);
    for (const claim of claims) this.#put(claim);
  }

  remove({ group, claims }: Ordered): void {
    this.#tried.clear();
    for (const { key } of claims) {
      this.#idle.delete(key);
      this.#ledger.put('claims', key, undefined);
    }
    if (group) this.#ledger.put('groups', group.key, undefined);
  }

  setIdle({ claims }: Ordered, isIdle: boolean): void {
    if (isIdle) this.#tried.clear();
    for (const { key } of claims) {
      if (isIdle) this.#idle.add(key);
      else this.#idle.delete(key);
      this.#put(used(this.cluster.objects.claims.get(key) as Claim, isIdle));
    }
  }

  /** Serves the line until nothing more fits. `onPlaced` gets the namespace of each order, and may add others. */
  settle(onPlaced: (namespace: string) => void): void {
    do {
      const placed = lineOf(this.cluster, this.#class).find((waiter) => this.#place(waiter));
      if (placed) onPlaced(placed.object.namespace);
      this.#earmarking = nextEarmarks(this.cluster, this.#earmarking);
      this.#ledger.setEarmarks(this.#earmarking.earmarks);
    } while (this.#hasUntried());
  }

  #hasUntried(): boolean {
    const { claims, groups } = this.cluster.objects;
    const waiting = [...claims.by('waiting', SIMULATED), ...groups.values()];
    return waiting.some(({ phase, uid }) => phase === 'Pending' && !this.#tried.has(uid));
  }

  #place(waiter: Waiter): boolean {
    if (this.#tried.has(waiter.object.uid)) return false;
    this.#tried.add(waiter.object.uid);
    return waiter.kind === 'group'
      ? this.#placeGroup(waiter.object)
      : this.#placeClaim(waiter.object as Claim);
  }

  #placeClaim(claim: Claim): boolean {
    const request = this.#withMoves(requestOf(this.cluster, claim));
    const plan = claim.count > this.free ? undefined : schedule(this.cluster, request).plan;
    if (plan) this.#commit([...plan.moves, plan.assignment]);
    else this.#clearEarmark(request);
    return plan !== undefined;
  }

  #placeGroup(group: Group): boolean {
    const request = this.#withMoves(groupRequest(this.cluster, group));
    const wanted = group.replicas * group.asked.count;
    const plan = wanted > this.free ? undefined : scheduleGroup(this.cluster, request).plan;
    if (!plan) {
      this.#clearEarmark(request);
      return false;
    }
    const { assignments, moves, allocation, domain } = plan;
    const members = assignments.flatMap(({ node, claims }) =>
      claims.map(({ name, uid }) => ({ name, uid, node })),
    );
    this.#commit([...moves, ...assignments]);
    const grant = { allocation, domain, members, at: this.now };
    this.#ledger.put('groups', group.key, { ...group, phase: 'Bound', grant, conditions: [] });
    return true;
  }

  #withMoves<R extends Request>(request: R): R {
    return this.#idle.size > 0 ? { ...request, makeRoom: {} } : request;
  }

  #clearEarmark(request: Request): void {
    const move = this.#idle.size > 0 ? moveOffEarmark(this.cluster, request) : undefined;
    if (move) this.#commit([move]);
  }

  #commit(assignments: readonly Assignment[]): void {
    for (const { node, claims, grants } of assignments) {
      for (const claim of claims) {
        const grant = grants?.get(claim.key);
        if (claim.phase !== 'Pending') {
          this.moves++;
          this.#tried.clear();
        }
        this.#put(grant ? granted(claim, node, grant) : { ...claim, node });
      }
      if ((this.cluster.node(node)?.free(RESOURCE) ?? 0) < 0)
        throw new Error(`the policy overbooked ${node}`);
    }
  }

  #put(claim: Claim): void {
    this.#ledger.put('claims', claim.key, claim);
  }
}
