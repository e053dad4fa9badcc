import type { Settings } from '../../policy/model/settings.js';

/** Paths on the machine, or in the container, where kube-scheduler runs. */
export interface TlsFiles {
  readonly caFile?: string | undefined;
  readonly certFile?: string | undefined;
  readonly keyFile?: string | undefined;
  readonly serverName?: string | undefined;
}

export interface ExtenderOptions {
  readonly url: string;
  readonly resources: readonly string[];
  readonly tls?: TlsFiles | undefined;
  /** With `observe`, pods are scheduled whether or not we answer. */
  readonly mode?: Settings['mode'] | undefined;
}

export const CONFIGURATION_TYPE = {
  apiVersion: 'kubescheduler.config.k8s.io/v1',
  kind: 'KubeSchedulerConfiguration',
} as const;

/** Our entry in `extenders`. docs/scheduler.md gives the reason for each setting. */
export function extenderEntry({ url, resources, tls = {}, mode }: ExtenderOptions): Record<string, unknown> {
  const ignorable = mode === 'observe';
  const tlsConfig = Object.entries(tls).filter(([, value]) => value !== undefined);
  return {
    urlPrefix: url.replace(/\/+$/, ''),
    filterVerb: 'filter',
    prioritizeVerb: 'prioritize',
    preemptVerb: 'preempt',
    // kube-scheduler does not ignore a failed bind.
    ...(!ignorable && { bindVerb: 'bind' }),
    weight: 10,
    nodeCacheCapable: true,
    ignorable,
    // With this and no CA, kube-scheduler would verify nothing; without it, it trusts the system's CAs.
    ...(tls.caFile !== undefined && { enableHTTPS: true }),
    ...(tlsConfig.length > 0 && { tlsConfig: Object.fromEntries(tlsConfig) }),
    managedResources: [...new Set(resources)].sort().map((name) => ({ name, ignoredByScheduler: false })),
  };
}

export function schedulerConfiguration(options: ExtenderOptions): Record<string, unknown> {
  return { ...CONFIGURATION_TYPE, percentageOfNodesToScore: 100, extenders: [extenderEntry(options)] };
}
