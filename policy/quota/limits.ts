// What a class allows one consumer. Admission and pre-filter each put the answer into their own words.
import type { GpuClass } from '../model/objects.js';

export interface Share {
  readonly gpuClass: Pick<GpuClass, 'name' | 'mode' | 'maxCount'>;
  readonly count: number;
}

/** All that is asked of a class whose `maxCount` is less. */
export function overMaxCount(shares: readonly Share[]): Share | undefined {
  for (const { gpuClass } of shares) {
    const count = shares.reduce((sum, share) => sum + (share.gpuClass === gpuClass ? share.count : 0), 0);
    if (count > gpuClass.maxCount) return { gpuClass, count };
  }
  return undefined;
}

/** The vGPU classes, if there are several: they cannot go together. */
export function mixedVgpus(shares: readonly Share[]): string[] | undefined {
  return vgpuClassesOf(shares).length > 1 ? vgpuClassesOf(shares) : undefined;
}

/** The name of a vGPU class that the namespace may not use. */
export function unentitled(shares: readonly Share[], isEntitled: boolean): string | undefined {
  return isEntitled ? undefined : vgpuClassesOf(shares)[0];
}

function vgpuClassesOf(shares: readonly Share[]): string[] {
  return [...new Set(shares.flatMap(({ gpuClass }) => (gpuClass.mode === 'vgpu' ? gpuClass.name : [])))];
}
