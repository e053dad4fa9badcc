// The way from a question to a write: a request is scheduled, its plan is reserved, and then committed.
import type { Span } from './calendar.js';
import type { Allocation, Asked, Attachment, Claim } from './claim.js';
import type { NodeInfo } from './cluster.js';
import type { Constrained, Pod } from './consumer.js';
import type { Labels } from './node-rules.js';
import type { Units } from './units.js';

/** One claim of a set. */
export interface Member {
  readonly name: string;
  readonly className: string;
  readonly count: number;
  /** Undefined for a claim that has yet to be made. */
  readonly claim: Claim | undefined;
  /** The `nodeSelector` of such a claim, its dates, and whether it comes from a template. */
  readonly selector?: Labels | undefined;
  readonly asked?: Asked | undefined;
  readonly isTemplate?: boolean | undefined;
  /** For a claim that is granted: the larger or longer allocation that it is to have. */
  readonly change?: Allocation | undefined;
}

export type Cause =
  | 'order'
  | 'start'
  | 'health'
  | 'startable'
  | 'room'
  | 'adoption'
  | 'resume'
  | 'change'
  | 'booking'
  | 'group'
  | 'reclaim';

/** Some claims, a pod, or both, that need one node. */
export interface Request {
  readonly namespace: string;
  readonly cause: Cause;
  readonly members: readonly Member[];
  readonly pod?: Pod | undefined;
  /** The consumer that the claims are for. The limits of one consumer then apply to the whole set. */
  readonly attach?: Attachment | undefined;
  /** What limits the nodes of its pod, or of its owner's next. Left out where kube-scheduler has applied that. */
  readonly constraints?: Constrained | undefined;
  /** The key of the VirtualMachine that it is for. */
  readonly vm?: string | undefined;
  /** Whether the set is idle, and so gives way to a cordon and to pods that have overbooked its node. */
  readonly idle?: boolean;
  /** The nodes to choose from: those that kube-scheduler named, or those that pass a test. Default: all. */
  readonly feasible?: readonly string[] | ((node: NodeInfo) => boolean) | undefined;
  /** The node to take if it fits: that of its VirtualMachine's other claims. */
  readonly prefers?: string | undefined;
  /** The one node that its claims may go to. */
  readonly within?: string | undefined;
  /** Other claims of the same consumer, which count towards `maxCount`. */
  readonly beside?: readonly Claim[];
  /** Claims to think of as gone. */
  readonly without?: readonly Claim[];
  /** Set to evict borrowers though some node seems to have room, since kube-scheduler will not have that. */
  readonly despiteOtherNodes?: boolean;
  /** The nodes that borrowers have left for it in vain, each as often as that was. */
  readonly triedInVain?: readonly string[] | undefined;
  /** Set to try the nodes again on which kubelet has failed its pods. */
  readonly despiteKubelet?: boolean;
  /** Set if idle holds may be moved out of its way. */
  readonly makeRoom?: MakeRoom | undefined;
}

/** Each answer is yes unless given. */
export interface MakeRoom {
  /** Asked just before the search, which looks at every node. */
  maySearch?(): boolean;
  /** The only nodes to look at. */
  readonly among?: readonly string[];
  /** Nodes that no hold may be moved to. */
  readonly keepClear?: ReadonlySet<string>;
  mayClear?(node: NodeInfo): boolean;
  mayMove?(claim: Claim): boolean;
}

/** A set, a pod, or both, and the node that they go to. */
export interface Assignment {
  readonly node: string;
  readonly cause: Cause;
  readonly claims: readonly Claim[];
  readonly pod: Pod | undefined;
  /** Undefined leaves the claims' attachments as they are. */
  readonly attach: Attachment | undefined;
  /** What the node newly gives out, of GPUs and of the host. */
  readonly needs: Units;
  /** For how long. Default: for ever. */
  readonly span?: Span | undefined;
  /** By key, the allocations of the claims that get a first or another one. */
  readonly grants?: ReadonlyMap<string, Allocation> | undefined;
}

/** It is reserved whole: the request's own assignment, and the moves that must come before it. */
export interface Plan {
  readonly assignment: Assignment;
  readonly moves: readonly Assignment[];
}

/** A promise that some claims, and a pod, will be on a node. It takes only the units that are not there yet. */
export interface Reservation extends Pick<Assignment, 'node' | 'cause' | 'pod' | 'grants'> {
  /** Their keys. */
  readonly claims: readonly string[];
  /** Whether no write stands behind it. Only such a reservation may expire, or give way to another. */
  readonly assumed: boolean;
  /** Where each claim held or was booked when it was made. */
  readonly from: ReadonlyMap<string, string | undefined>;
  readonly since: number;
}

export function memberOf(claim: Claim): Member {
  return { name: claim.name, className: claim.className, count: claim.count, claim };
}

export function claimsOf(members: readonly Member[]): Claim[] {
  return members.map(({ claim }) => claim).filter((claim) => claim !== undefined);
}
