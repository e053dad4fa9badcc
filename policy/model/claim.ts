// What the rules know of a claim.
import type { Constrained, ConsumerRef, TemplateDigest } from './consumer.js';
import type { Interval } from './interval.js';
import type { Labels } from './node-rules.js';
import type { Condition, Identity } from './objects.js';
import type { Units } from './units.js';

export type Phase = 'Pending' | 'Booked' | 'Bound' | 'Attached' | 'Lost' | 'Expired';

export interface Attachment extends ConsumerRef {
  /** The one pod that the claim covers. */
  readonly podUid: string | undefined;
}

export interface Move {
  readonly node: string;
  readonly members: readonly {
    readonly name: string;
    readonly uid: string;
    readonly from: string | undefined;
  }[];
}

export interface Rejection {
  readonly node: string;
  readonly reason: string;
  readonly until: number;
  /** The node's digest when it refused. */
  readonly digest: string | undefined;
}

/** What limited the last pod that a claim covered. */
export interface LastRun extends Constrained {
  /** `vm/NAME`, `vmi/NAME` or `pod/NAME`. Undefined for a hold of a release that remembered nothing. */
  readonly consumer: string | undefined;
  readonly template: TemplateDigest | undefined;
  /** Whether its rules and volumes were too large to keep. */
  readonly incomplete: boolean;
}

/** What a claim's spec asks for. */
export interface Asked {
  readonly count: number;
  readonly startsAt?: number | undefined;
  readonly endsAt?: number | undefined;
  readonly duration?: number | undefined;
}

/** What a claim is granted. Only this is charged, billed and turned into devices. */
export interface Allocation {
  readonly count: number;
  /** Of the host. */
  readonly share: Units;
  /** Only a claim with dates has these. */
  readonly from: number | undefined;
  readonly until: number | undefined;
  /** Whether it has yet to begin. */
  readonly isBooking: boolean;
}

export interface Claim extends Identity, Pick<Allocation, 'from' | 'until'> {
  readonly asked: Asked;
  readonly generation: number;
  /** Its age in the queue, which an edit restarts. Undefined until its status has caught up with one. */
  readonly askedAt: number | undefined;
  /** Whether it is Pending because the node of its booking has failed. */
  readonly isUnbooked: boolean;
  readonly className: string;
  readonly selector: Labels;
  /** What it is granted: its allocation. Only while it has none is this what its spec asks for. */
  readonly count: number;
  /** False for a hold that an earlier release stored; that is granted its spec. */
  readonly hasAllocation: boolean;
  /** The share of the host that it is granted. See `shareOf` for a Pending claim's. */
  readonly share: Units;
  readonly lastRun: LastRun | undefined;
  /** The name of the one VirtualMachine that may use it, if it is annotated so. */
  readonly vm: string | undefined;
  readonly phase: Phase;
  /** False until a status is written; the phase is then Pending. */
  readonly hasStatus: boolean;
  /** Where it holds or is booked, or for a Lost claim where it last held. */
  readonly node: string | undefined;
  readonly attachedTo: Attachment | undefined;
  readonly boundAt: number | undefined;
  /** The start of the present hold, which a move does not change. */
  readonly heldSince: number | undefined;
  /** Its last interval, and those before it that may not be in the history yet. */
  readonly intervals: readonly Interval[];
  readonly deletedAt: number | undefined;
  readonly move: Move | undefined;
  readonly rejections: readonly Rejection[];
  readonly conditions: readonly Condition[];
  readonly finalizers: readonly string[];
  readonly isTemplate: boolean;
  /** The consumer that a template claim was made for. */
  readonly owner: ConsumerRef | undefined;
  /** The group that it is marked as a member of. A restored member has lost the UID. */
  readonly group: { readonly name: string; readonly uid: string | undefined } | undefined;
  readonly queuePosition: number | undefined;
  /** False keeps its GPUs empty while it is idle. */
  readonly lend: boolean;
  /** The text of the adoption annotation. */
  readonly adopt: string | undefined;
}

/** The node on which a claim holds units. */
export function heldOn(claim: Claim | undefined): string | undefined {
  return claim?.phase === 'Bound' || claim?.phase === 'Attached' ? claim.node : undefined;
}

/** The node on which a claim holds units, or has them booked. */
export function grantedOn(claim: Claim | undefined): string | undefined {
  return claim?.phase === 'Booked' ? claim.node : heldOn(claim);
}

/** Whether it has units on a node, now or later, and no consumer. Only such a claim moves to make room. */
export function isUnused({ phase }: Pick<Claim, 'phase'>): boolean {
  return phase === 'Bound' || phase === 'Booked';
}

/** Whether it has an allocation, and so counts against budgets. */
export function isGranted({ phase }: Pick<Claim, 'phase'>): boolean {
  return phase !== 'Pending' && phase !== 'Expired';
}
