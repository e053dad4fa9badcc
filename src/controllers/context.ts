import type { LRUCache } from 'lru-cache';
import type { Claim, Rejection } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { WaitReason } from '../../policy/model/wait.js';
import type { AssumedReservations } from '../commit/assumed.js';
import type { Ledger } from '../ledger/ledger.js';
import type { SchedulingQueue } from '../queue/queue.js';
import type { Activations } from '../scheduler/activations.js';
import type { Reclaims } from '../scheduler/reclaims.js';
import type { Recalls } from './recalls.js';

/** What a controller works with. It has nothing to write with: it returns effects, for the executor. */
export interface Controllers {
  readonly cluster: Cluster;
  readonly accounts: Ledger['accounts'];
  readonly queue: Pick<SchedulingQueue, 'add' | 'notify' | 'roomGrew' | 'isIdle'>;
  readonly assumed: Pick<AssumedReservations, 'isMakingRoomFor'>;
  readonly activations: Activations;
  /** The same as `cluster.rejections`. */
  readonly rejections: Map<string, readonly Rejection[]>;
  /** The last Warning of each consumer that waits, by its UID. */
  readonly warned: Map<string, { readonly reason: WaitReason; readonly podUid: string | undefined }>;
  readonly reclaims: Reclaims;
  readonly recalls: Recalls;
  /** When kubelet last failed a pod at admission, by a key of `rejections` and the node. */
  readonly notAdmitted: LRUCache<string, number>;
  /** Resolves once the claim's usage record is gone for good. */
  readonly releaseRecord: (claim: Claim) => Promise<void>;
  /** Whether units may still be withheld for a former leader's late writes, or our permissions are yet unknown. */
  readonly isSettling: () => boolean;
  /** Has every class's status worked out again, soon. */
  readonly enqueueClasses: () => void;
}
