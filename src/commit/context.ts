import type { Cluster } from '../../policy/model/cluster.js';
import type { Reservation } from '../../policy/model/request.js';
import type { EventRecorder } from '../kube/events.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Runtime } from '../runtime/runtime.js';
import type { AssumedReservations } from './assumed.js';
import type { Backoffs } from './backoffs.js';
import type { Changes } from './changes.js';
import type { Journal } from './journal.js';
import type { Locks } from './locks.js';
import type { Store } from './store.js';
import type { Writer } from './writer.js';

/** What the leader writes with. It lasts for one term: its signal aborts, and its API stops writing, at the end. */
export interface Context {
  readonly cluster: Cluster;
  readonly ledger: Ledger;
  readonly runtime: Runtime;
  readonly store: Store;
  readonly writer: Writer;
  readonly backoffs: Backoffs;
  readonly changes: Changes;
  /** By an object's UID. */
  readonly locks: Locks;
  readonly assumed: AssumedReservations;
  /** The reservations whose writes are under way. */
  readonly committing: Set<Reservation>;
  readonly journal: Journal;
  readonly events: EventRecorder;
}

/** Leaves work running. Being cut short by the end of the term is no fault. */
export function inBackground({ runtime }: Pick<Context, 'runtime'>, work: Promise<unknown>): void {
  work.catch((error: unknown) => {
    if (!runtime.signal.aborted) runtime.log.error('a write was given up', { error });
  });
}
