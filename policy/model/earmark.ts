import type { Aged, Identity } from './objects.js';
import type { Units } from './units.js';

/** A place in the queue. policy/queue-order.ts gives and compares them. */
export interface Rank extends Aged {
  readonly tier: number;
  /** Whose time it takes. Empty for what belongs to no tenant. */
  readonly namespace: string;
  readonly priority: number;
}

/** Room that is kept for something that waits. It is in no column of the ledger, and in no object. */
export interface Earmark {
  readonly className: string;
  readonly holder: Pick<Identity, 'key' | 'namespace' | 'name' | 'uid'> & {
    readonly kind: 'claim' | 'group' | 'pod';
  };
  /** The UIDs of the claims and the pod that may use it. */
  readonly users: ReadonlySet<string>;
  readonly rank: Rank;
  /** Whether it is for a Lost claim whose pod has yet to be cleared from a dead node. */
  readonly isSpare: boolean;
  /** By node, the GPUs that must stay free there. */
  readonly nodes: ReadonlyMap<string, Units>;
  readonly since: number;
  /** Since when its holder has had room, and not taken it. */
  readonly fitsSince: number | undefined;
}
