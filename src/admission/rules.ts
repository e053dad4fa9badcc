import type { Settings } from '../../policy/model/settings.js';
import { allowsRaw } from '../../policy/quota/raw-gpus.js';

export interface AdmissionFlags {
  readonly admissionGate?: boolean;
  readonly routeToScheduler?: string;
  readonly routeFromSchedulers?: readonly string[];
  readonly workloadOverrides?: boolean;
}

/** What the operator has asked of admission. */
export interface Rules {
  /** False in observe mode, which refuses, reroutes and gates nothing. */
  readonly enforce: boolean;
  readonly gate: boolean;
  /** The scheduler that takes over the default scheduler's GPU pods. */
  readonly scheduler: string | undefined;
  /** Further schedulers whose GPU pods it takes over. */
  readonly takesOver: readonly string[];
  /** Whether claimed GPUs are taken out of the record that Cozystack keeps for a pod. */
  readonly workloadOverrides: boolean;
  readonly managedResources: readonly string[];
  readonly allowsRaw: (namespace: string) => boolean;
}

export function rulesOf(settings: Settings, flags: AdmissionFlags): Rules {
  return {
    enforce: settings.mode === 'enforce',
    gate: flags.admissionGate ?? false,
    scheduler: flags.routeToScheduler,
    takesOver: flags.routeFromSchedulers ?? [],
    workloadOverrides: flags.workloadOverrides ?? false,
    managedResources: settings.managedResources ?? [],
    allowsRaw: (namespace) => allowsRaw(settings, namespace),
  };
}
