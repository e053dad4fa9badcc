import type { Claim } from '../../policy/model/claim.js';
import type { GpuClass, PriorityClass } from '../../policy/model/objects.js';

export type Offer = Pick<
  GpuClass,
  | 'name'
  | 'resource'
  | 'mode'
  | 'maxCount'
  | 'tolerations'
  | 'perUnit'
  | 'priorityClassName'
  | 'booking'
  | 'lending'
>;

export type NamedClaim = Pick<Claim, 'className' | 'count'> &
  Partial<Pick<Claim, 'phase' | 'share' | 'asked' | 'until'>>;

/** What a review may ask about the cluster, from the namespace of the object under review. */
export interface Lookup {
  readonly namespace: string;
  readonly classes: readonly Offer[];
  /** Whether the namespace may use vGPU classes. */
  readonly entitled: boolean;
  readonly mayBorrow: boolean;
  /** When the namespace's access to GPUs ends. */
  readonly accessUntil: number | undefined;
  /** Also a member that its group has yet to make. */
  claim(name: string): NamedClaim | undefined;
  priorityClass(name: string): PriorityClass | undefined;
  /** Whether KubeVirt lets a VMI have this resource. */
  permits(resource: string): boolean;
}
