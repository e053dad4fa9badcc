import type { Claim, GpuClass } from '../../policy/model/objects.js';

export type Offer = Pick<GpuClass, 'name' | 'resource' | 'mode' | 'maxCount' | 'tolerations'>;

/** What a review may ask about the cluster, from the namespace of the object under review. */
export interface Lookup {
  readonly namespace: string;
  readonly classes: readonly Offer[];
  /** Whether the namespace may use vGPU classes. */
  readonly entitled: boolean;
  claim(name: string): Pick<Claim, 'className' | 'count'> | undefined;
  /** Whether KubeVirt lets a VMI have this resource. */
  permits(resource: string): boolean;
}
