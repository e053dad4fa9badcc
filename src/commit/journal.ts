import { LRUCache } from 'lru-cache';

export type JournalAction =
  | 'Bound'
  | 'Moved'
  | 'Attached'
  | 'Detached'
  | 'Lost'
  | 'Released'
  | 'Booked'
  | 'Unbooked'
  | 'Granted'
  | 'Degraded'
  | 'Resized'
  | 'EndChanged'
  | 'Expired'
  | 'Evicted'
  /** A borrower was evicted. */
  | 'Reclaimed'
  | 'PodBound'
  | 'PodPinned'
  | 'BindRefused'
  | 'Nudged'
  /** In observe mode. */
  | 'WouldRefuse'
  | 'PodDeleted'
  | 'VmiDeleted';

export interface Decision {
  readonly time: number;
  readonly action: JournalAction;
  readonly kind: 'claim' | 'group' | 'pod' | 'vmi';
  readonly namespace: string;
  readonly name: string;
  readonly node?: string | undefined;
  /** The node that a claim has left for `node`. */
  readonly fromNode?: string | undefined;
  /** Of a claim or a group. */
  readonly className?: string | undefined;
  readonly message: string;
  /** From the object's creation, for an order that was bound and a pod that was bound or pinned. */
  readonly waitedMs?: number | undefined;
}

const REMEMBERED = 200;

/** The leader's recent decisions, for people to read. Nothing is decided from it. */
export class Journal {
  readonly #recent = new LRUCache<number, Decision>({ max: REMEMBERED });
  readonly #listeners = new Set<(decision: Decision) => void>();
  #count = 0;

  constructor(private readonly now: () => number) {}

  record(entry: Omit<Decision, 'time'>): void {
    const decision = { ...entry, time: this.now() };
    this.#recent.set(this.#count++, decision);
    for (const listener of this.#listeners) listener(decision);
  }

  /** Newest first. */
  recent(): Decision[] {
    return [...this.#recent.values()];
  }

  subscribe(listener: (decision: Decision) => void): void {
    this.#listeners.add(listener);
  }
}

export function about(
  kind: Decision['kind'],
  { namespace, name }: { namespace: string; name: string },
): Pick<Decision, 'kind' | 'namespace' | 'name'> {
  return { kind, namespace, name };
}
