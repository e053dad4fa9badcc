import type { Settings } from '../../policy/model/settings.js';

export interface AdmissionFlags {
  readonly admissionGate?: boolean;
  readonly routeToScheduler?: string;
  readonly rawGpus: 'allowed' | 'forbidden';
  readonly rawGpuNamespaces?: readonly string[];
}

/** What the operator has asked of admission. */
export interface Rules {
  /** False in observe mode, which refuses, reroutes and gates nothing. */
  readonly enforce: boolean;
  readonly gate: boolean;
  /** The scheduler that takes over the default scheduler's GPU pods. */
  readonly scheduler: string | undefined;
  readonly managedResources: readonly string[];
  readonly allowsRaw: (namespace: string) => boolean;
}

export function rulesOf(settings: Settings, flags: AdmissionFlags): Rules {
  return {
    enforce: settings.mode === 'enforce',
    gate: flags.admissionGate ?? false,
    scheduler: flags.routeToScheduler,
    managedResources: settings.managedResources ?? [],
    allowsRaw: (namespace) =>
      flags.rawGpus === 'allowed' || (flags.rawGpuNamespaces ?? []).includes(namespace),
  };
}
