import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../runtime/package.js';

/** The text of each YAML or JSON file in a folder, in the order of their names. */
export function readManifests(folder: string): string[] {
  return readdirSync(folder)
    .filter((file) => /\.(ya?ml|json)$/.test(file))
    .sort()
    .map((file) => readFileSync(join(folder, file), 'utf8'));
}

/** GPUClaim, GPUClaimGroup, GPUClass, GPUHistory and GPUNode. The chart installs the same files. */
export function gpuCrds(): string[] {
  return readManifests(packagePath('manifests', 'chart', 'crd-files'));
}

/** Workload and WorkloadMonitor, for clusters on which Cozystack has not installed them. */
export function usageCrds(): string[] {
  return readManifests(packagePath('manifests', 'chart', 'crd-files', 'usage'));
}
