import type { V1Deployment } from '@kubernetes/client-node';
import { namespacedKind } from '../../api/kinds.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import type { Raw, Ref } from '../../kube/objects.js';

export type Deployment = Raw<V1Deployment>;

export const DEPLOYMENTS = namespacedKind<Deployment>('apps/v1', 'Deployment');

/** The chart puts this label on everything that it makes. */
export const OURS = { labelSelector: 'app.kubernetes.io/name=gpu-ledger' };

/** How the Deployment runs `serve`. */
export interface Installation {
  readonly name: string;
  readonly namespace: string;
  /** When its present configuration took effect. */
  readonly rolledOutAt: string;
  readonly serviceAccount: string;
  readonly lease: Ref | undefined;
  readonly managedResources: readonly string[] | undefined;
  /** The Secrets that it mounts. */
  readonly secrets: readonly string[];
  /** Every value of one of its flags; a switch has the value `true`. */
  readonly flag: (name: string) => string[];
}

export async function findInstallation(api: KubeApi): Promise<Installation | undefined> {
  return (await listAll(api, DEPLOYMENTS, OURS)).map(installationIn).find(Boolean);
}

function installationIn({ metadata = {}, spec, status }: Deployment): Installation | undefined {
  const pod = spec?.template.spec;
  const args = pod?.containers.find((container) => container.args?.includes('serve'))?.args;
  if (!args) return undefined;
  const { name = '', namespace = '', creationTimestamp = '' } = metadata;
  const { serviceAccountName = 'default', volumes = [] } = pod;
  const flag = (wanted: string): string[] => valuesOf(`--${wanted}`, args);
  const last = (wanted: string, otherwise: string): string => flag(wanted).at(-1) ?? otherwise;
  const managed = flag('managed-resources').flatMap((list) => list.split(','));
  const lease = {
    namespace: last('leader-elect-namespace', namespace),
    name: last('leader-elect-name', 'gpu-ledger'),
  };
  const progress = status?.conditions?.find(({ type }) => type === 'Progressing');
  return {
    name,
    namespace,
    rolledOutAt: progress?.lastUpdateTime ?? creationTimestamp,
    serviceAccount: serviceAccountName,
    lease: flag('leader-elect').length > 0 ? lease : undefined,
    managedResources: managed.length > 0 ? managed : undefined,
    secrets: volumes.flatMap(({ secret }) => secret?.secretName ?? []),
    flag,
  };
}

function valuesOf(flag: string, args: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    if (arg.startsWith(`${flag}=`)) return [arg.slice(flag.length + 1)];
    if (arg !== flag) return [];
    const next = args[index + 1];
    return [next === undefined || next.startsWith('--') ? 'true' : next];
  });
}
