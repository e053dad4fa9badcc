import type { Reservation } from '../../policy/model/request.js';
import { Multimap } from './multimap.js';

/** Whom a reservation is for. */
export type Holders = Pick<Reservation, 'claims' | 'pod'>;

/** A claim or a pod is in at most one reservation. */
export class Reservations {
  readonly #byClaim = new Map<string, Reservation>();
  readonly #byPod = new Map<string, Reservation>();
  readonly #byNode = new Multimap<Reservation>();
  readonly #all = new Set<Reservation>();

  get size(): number {
    return this.#all.size;
  }

  has(reservation: Reservation): boolean {
    return this.#all.has(reservation);
  }

  ofClaim(key: string): Reservation | undefined {
    return this.#byClaim.get(key);
  }

  ofPod(uid: string): Reservation | undefined {
    return this.#byPod.get(uid);
  }

  /** The oldest first. */
  on(node: string): Reservation[] {
    return this.#byNode.get(node);
  }

  values(): IterableIterator<Reservation> {
    return this.#all.values();
  }

  overlapping({ claims, pod }: Holders): Reservation[] {
    const found = new Set([...claims.map((key) => this.ofClaim(key)), pod && this.ofPod(pod.uid)]);
    return [...found].filter((reservation) => reservation !== undefined);
  }

  add(reservation: Reservation): void {
    this.#all.add(reservation);
    this.#byNode.add(reservation.node, reservation);
    for (const key of reservation.claims) this.#byClaim.set(key, reservation);
    if (reservation.pod) this.#byPod.set(reservation.pod.uid, reservation);
  }

  delete(reservation: Reservation): boolean {
    if (!this.#all.delete(reservation)) return false;
    this.#byNode.delete(reservation.node, reservation);
    for (const key of reservation.claims) this.#byClaim.delete(key);
    if (reservation.pod) this.#byPod.delete(reservation.pod.uid);
    return true;
  }
}
