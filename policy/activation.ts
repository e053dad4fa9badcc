// The life of a pod that waits for GPUs. kube-scheduler does not retry a refused pod when we free a unit. So
// we remember which nodes it found feasible, and activate the pod when it fits: we reserve its room, and
// nudge it by changing an annotation.
import type { NodeInfo } from './model/cluster.js';
import type { Victims } from './model/verbs.js';

/** The nodes of one filter call. `toString` is equal for equal sets. */
export interface FeasibleNodes {
  readonly count: number;
  has(node: NodeInfo): boolean;
  toString(): string;
}

type Phase =
  /** It is kube-scheduler's move. */
  | { readonly is: 'active' }
  /** It has fitted nowhere since kube-scheduler last had its move. */
  | { readonly is: 'unschedulable' }
  /** Room is reserved for it, until filter passes it or the reservation expires. */
  | { readonly is: 'activated'; readonly node: string };

export interface PodState {
  readonly phase: Phase;
  /** The nodes on which filter last refused it. */
  readonly feasible?: FeasibleNodes | undefined;
  /** The evictions that preempt last dropped. */
  readonly victims?: Victims | undefined;
  /** The nodes that it was activated for although kube-scheduler had not called them feasible. */
  readonly guesses: readonly string[];
  readonly resamples: number;
  /** Whether a bind has waited in vain for its objects. */
  readonly bindTimedOut: boolean;
}

export interface Fits {
  readonly is: 'fits';
  /** Of all nodes; undefined where a cordon or a pin leaves nothing to guess. */
  readonly best: string | undefined;
  /** Of those that kube-scheduler called feasible. */
  readonly bestFeasible: string | undefined;
  /** Whether kube-scheduler calls the pod Unschedulable. */
  readonly isMarked: boolean;
  /** False for a while after a reservation on that node has gone unused. */
  mayReserve(node: string, isGuess: boolean): boolean;
}

export type PodEvent =
  | Fits
  | { readonly is: 'refused'; readonly feasible: FeasibleNodes }
  | { readonly is: 'victimsDropped'; readonly victims: Victims }
  | { readonly is: 'passed' | 'bindTimedOut' | 'fitsNowhere' | 'victimsWouldHelp' | 'resampled' };

export interface Transition {
  readonly state: PodState;
  readonly nudge?: boolean;
  /**
   * For a pod that fits. `activate`: reserve its room if its phase says so. `resample`: nudge it after a
   * back-off. `passedOver`: kube-scheduler will have none of the nodes with room.
   */
  readonly next?: 'activate' | 'resample' | 'passedOver' | 'wait';
}

const ACTIVE: Phase = { is: 'active' };
export const NEW_POD: PodState = { phase: ACTIVE, guesses: [], resamples: 0, bindTimedOut: false };

/** A node that was not feasible may only have been full. But it may not suit the pod, so we guess just so often. */
const MOST_GUESSES = 3;
/** With fewer feasible nodes than this, kube-scheduler names them all. */
const SMALLEST_SAMPLE = 100;
const MOST_RESAMPLES = 30;

export function transition(state: PodState, event: PodEvent): Transition {
  switch (event.is) {
    case 'refused':
      return { state: { ...state, feasible: event.feasible } };
    case 'victimsDropped':
      return { state: { ...state, victims: event.victims } };
    case 'victimsWouldHelp':
      return { state: { ...state, victims: undefined }, nudge: true };
    case 'passed':
      return { state: { ...state, phase: ACTIVE, feasible: undefined, victims: undefined } };
    case 'bindTimedOut':
      return { state: { ...state, bindTimedOut: true } };
    case 'fitsNowhere':
      return { state: { ...state, phase: { is: 'unschedulable' } } };
    case 'resampled':
      return { state: { ...state, resamples: state.resamples + 1 }, nudge: true };
    case 'fits':
      return onFits(state, event);
  }
}

function onFits(state: PodState, event: Fits): Transition {
  const { phase, feasible, guesses, resamples } = state;
  const { best, bestFeasible } = event;
  const wasRefused = feasible !== undefined || event.isMarked;
  const phaseOn = (node: string, isGuess: boolean): Phase =>
    event.mayReserve(node, isGuess) ? { is: 'activated', node } : ACTIVE;
  if (bestFeasible !== undefined)
    return {
      state: { ...state, phase: phaseOn(bestFeasible, false), feasible: undefined },
      nudge: true,
      next: 'activate',
    };
  if (
    best !== undefined &&
    phase.is === 'unschedulable' &&
    !guesses.includes(best) &&
    guesses.length < MOST_GUESSES
  )
    return {
      state: { ...state, phase: phaseOn(best, true), guesses: [...guesses, best] },
      nudge: wasRefused,
      next: 'activate',
    };

  const rest = phase.is === 'activated' ? { ...state, phase: ACTIVE } : state;
  if (!wasRefused) return { state: rest };
  // Each attempt of a scheduler that samples nodes starts further on, so asking again gets there.
  if ((feasible?.count ?? 0) >= SMALLEST_SAMPLE && resamples < MOST_RESAMPLES)
    return { state: rest, next: 'resample' };
  return { state: rest, next: feasible && best !== undefined ? 'passedOver' : 'wait' };
}

/**
 * Whether to make room for the pod on a node. Once a guess has come to nothing, we guess no more; and never for a
 * raw pod, of which we do not know what taints it tolerates.
 */
export function isWorthClearing({ guesses, feasible }: PodState, node: NodeInfo, isRaw = false): boolean {
  return (guesses.length === 0 && !isRaw) || feasible?.has(node) === true;
}

/** Equal for pods that the same room would activate; undefined for one that is like no other. */
export function signatureOf({ phase, feasible, victims, guesses }: PodState): string | undefined {
  return victims ? undefined : `${phase.is} ${guesses.join()} ${feasible?.toString() ?? ''}`;
}
