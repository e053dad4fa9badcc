// What the controllers and the verbs do with the policy's answers, with no API server between them and the ledger.
import { lendableOn } from '../../../../policy/lending/lendable.js';
import { reclaimingOn } from '../../../../policy/lending/reclaim.js';
import { lendableFrom, noticeOf } from '../../../../policy/lending/rules.js';
import { victimsOn } from '../../../../policy/lending/victims.js';
import type { Claim } from '../../../../policy/model/claim.js';
import type { Cluster } from '../../../../policy/model/cluster.js';
import type { Pod } from '../../../../policy/model/consumer.js';
import { memberOf } from '../../../../policy/model/request.js';
import { consumerRequest, orderRequest, rawRequest } from '../../../../policy/plan/requests.js';
import { schedule } from '../../../../policy/plan/schedule.js';
import { namespaceView } from '../../../api/views/surroundings.js';
import type { Ledger } from '../../../ledger/ledger.js';
import { emptyFleet, RESOURCE, type Setup, SIMULATED } from '../ledger.js';
import { gpusOf, holding, newClaim, newPod } from './objects.js';
import type { Timeline } from './timeline.js';

export class LendingFleet {
  /** The GPUs that pods run on. */
  readonly inUse = { owners: 0, borrowers: 0 };
  readonly #cluster: Cluster;
  readonly #ledger: Ledger;
  /** The nodes that may have come to have room for a borrower since they last had none. */
  readonly #mayLend = new Set<string>();
  #serial = 0;

  /** `onEvicted` is told by when a borrower must have stopped. */
  constructor(
    private readonly setup: Setup,
    private readonly timeline: Timeline,
    private readonly onEvicted: (pod: Pod, deadline: number) => void,
  ) {
    ({ ledger: this.#ledger, cluster: this.#cluster } = emptyFleet(setup, () => timeline.now));
    const namespace = namespaceView({ metadata: { name: SIMULATED } });
    this.#ledger.put('namespaces', SIMULATED, { ...namespace, mayBorrow: true });
    for (const { name } of this.#cluster.nodes()) this.#mayLend.add(name);
  }

  /** The key of the claim, or undefined if the order is refused. */
  order(count: number): string | undefined {
    const { plan } = schedule(this.#cluster, orderRequest(SIMULATED, SIMULATED, count));
    if (!plan) return undefined;
    for (const { claims, node } of plan.moves) for (const claim of claims) this.#hold(claim, node);
    const claim = newClaim(++this.#serial, this.timeline.now, count);
    this.#hold(claim, plan.assignment.node);
    return claim.key;
  }

  release(key: string): void {
    this.#mayLend.add(this.#claim(key).node ?? '');
    this.#ledger.put('claims', key, undefined);
  }

  createOwner(key: string): Pod {
    const claim = this.#claim(key);
    const pod = newPod(++this.#serial, this.timeline.now, claim.count, claim);
    this.#ledger.put('pods', pod.key, pod);
    return pod;
  }

  /** Whether it has started. If not, the borrowers in its way have had notice. */
  tryToStart(key: string, pod: Pod): boolean {
    const claim = this.#claim(key);
    const request = consumerRequest(this.#cluster, pod, [memberOf(claim)], pod);
    const result = schedule(this.#cluster, request);
    if (result.plan) {
      const { node } = result.plan.assignment;
      this.#endReservation(pod);
      this.#hold(claim, node, pod);
      this.#bind(pod, node);
    } else if (result.reclaim) {
      const { node } = result.reclaim;
      if (reclaimingOn(this.#cluster, request) !== node)
        this.#ledger.reserve({ node, cause: 'reclaim', assumed: true, claims: [key], pod });
      for (const victim of victimsOn(this.#cluster, node)) this.#evict(victim);
    }
    return result.plan !== undefined;
  }

  stopOwner(key: string, pod: Pod): void {
    const claim = this.#claim(key);
    this.#endReservation(pod);
    this.remove(pod);
    this.#hold(claim, claim.node ?? '');
  }

  /** Starts a borrower, if one fits. Where every node will be filled, it saves time to choose from `onlyOne`. */
  lend(count: number, onlyOne: boolean): Pod | undefined {
    const feasible: string[] = [];
    for (const name of this.#mayLend) {
      const node = this.#cluster.node(name);
      if (!node || lendableOn(this.#cluster, node, RESOURCE) < count) this.#mayLend.delete(name);
      else if (feasible.push(name) && onlyOne) break;
    }
    if (feasible.length === 0) return undefined;
    const pod = newPod(++this.#serial, this.timeline.now, count);
    const { plan } = schedule(this.#cluster, { ...rawRequest(pod), feasible });
    if (plan) this.#bind(pod, plan.assignment.node);
    return plan && pod;
  }

  remove({ key }: Pod): void {
    const pod = this.#cluster.objects.pods.get(key);
    this.#ledger.put('pods', key, undefined);
    if (pod?.node === undefined) return;
    this.inUse[pod.borrows ? 'borrowers' : 'owners'] -= gpusOf(pod);
    this.#mayLend.add(pod.node);
  }

  #bind(pod: Pod, node: string): void {
    this.#ledger.put('pods', pod.key, { ...pod, node, boundByUs: true });
    this.inUse[pod.borrows ? 'borrowers' : 'owners'] += gpusOf(pod);
    const used = this.#cluster.objects.pods.by('node', node).reduce((sum, each) => sum + gpusOf(each), 0);
    if (used > this.setup.gpusPerNode) throw new Error(`the policy gave a GPU of ${node} to two pods`);
  }

  #evict(pod: Pod): void {
    const grace = noticeOf(this.#cluster, pod);
    const deletion = { deadline: this.timeline.now + grace, grace };
    this.#ledger.put('pods', pod.key, { ...pod, deleting: true, deletion });
    this.onEvicted(pod, deletion.deadline);
  }

  #hold(claim: Claim, node: string, pod?: Pod): void {
    const next = holding(claim, node, this.timeline.now, pod);
    this.#ledger.put('claims', next.key, next);
    if (claim.node !== undefined) this.#mayLend.add(claim.node);
    const from = lendableFrom(this.#cluster, next);
    if (from < Infinity) this.timeline.at(from, () => this.#mayLend.add(node));
  }

  #endReservation(pod: Pod): void {
    const reservation = this.#cluster.reservationOf(pod);
    if (!reservation) return;
    this.#ledger.release(reservation);
    this.#mayLend.add(reservation.node);
  }

  #claim(key: string): Claim {
    return this.#cluster.objects.claims.get(key) as Claim;
  }
}
