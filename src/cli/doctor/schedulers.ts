// The schedulers that run as Deployments: the bundled one, and those that a platform sends pods to.
import type { V1ConfigMap, V1ValidatingAdmissionPolicy } from '@kubernetes/client-node';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { clusterKind, namespacedKind } from '../../api/kinds.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll, unlessMissing } from '../../kube/api.js';
import { keyOf, type Raw } from '../../kube/objects.js';
import { type Deployment, DEPLOYMENTS, type Installation } from '../cluster/installation.js';
import { listDevicePods } from '../cluster/lists.js';
import { fault, type Finding, skipped, unless, warning } from './finding.js';

const CONFIG_MAPS = namespacedKind<Raw<V1ConfigMap>>('v1', 'ConfigMap');
const POLICIES = clusterKind<Raw<V1ValidatingAdmissionPolicy>>(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy',
  'validatingadmissionpolicies',
);

/** Webhooks of Cozystack give pods these, so a tenant cannot avoid them. */
const ASSIGNED = ['cozystack-scheduler', 'linstor-scheduler'];

const configuration = z.object({
  kind: z.literal('KubeSchedulerConfiguration'),
  profiles: z.array(z.object({ schedulerName: z.string() })),
  extenders: z
    .array(z.object({ managedResources: z.array(z.object({ name: z.string() })).nullish() }))
    .nullish(),
});

interface Scheduler {
  readonly name: string;
  readonly image: string;
  /** The resources that its extenders name. */
  readonly asksAbout: readonly string[];
}

export async function checkSchedulers(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  if (!installation) return skipped('no Deployment runs gpu-ledger serve');
  const deployments = (await listAll(api, DEPLOYMENTS)).filter(({ metadata }) =>
    metadata?.name?.includes('scheduler'),
  );
  const schedulers = (
    await Promise.all(deployments.map((deployment) => schedulersIn(api, deployment)))
  ).flat();
  const admitted = await admittedNames(api, installation);
  const bundled = schedulers.find(({ name }) => name === installation.flag('route-to-scheduler').at(-1));
  const problems = [
    ...(bundled ? [...skew(bundled, await api.version()), ...(await deviceClaims(api, bundled))] : []),
    ...schedulers.filter((other) => other !== bundled).flatMap((other) => gap(other, installation, admitted)),
  ];
  return unless(problems, 'none is known to be out of date, or to lack the extender');
}

async function schedulersIn(api: KubeApi, { metadata, spec }: Deployment): Promise<Scheduler[]> {
  const { volumes = [], containers = [] } = spec?.template.spec ?? {};
  const refs = volumes.flatMap(({ configMap }) =>
    configMap?.name ? { namespace: metadata?.namespace, name: configMap.name } : [],
  );
  const maps = await Promise.all(refs.map((ref) => unlessMissing(api.get(CONFIG_MAPS, ref))));
  return maps
    .flatMap((map) => Object.values(map?.data ?? {}))
    .flatMap((text) => configuration.safeParse(parseDocument(text).toJS()).data ?? [])
    .flatMap(({ profiles, extenders }) =>
      profiles.map(({ schedulerName }) => ({
        name: schedulerName,
        image: containers[0]?.image ?? '',
        asksAbout: (extenders ?? [])
          .flatMap(({ managedResources }) => managedResources ?? [])
          .map(({ name }) => name),
      })),
    );
}

/** The schedulers that the chart's policy lets a GPU pod name. */
async function admittedNames(api: KubeApi, { name }: Installation): Promise<string[]> {
  const policy = await unlessMissing(api.get(POLICIES, { name: `${name}-pods` }));
  const rule = policy?.spec?.validations?.find(({ expression }) =>
    expression.startsWith('object.spec.schedulerName in '),
  );
  return rule?.expression.match(/(?<=")[-a-z\d.]+(?=")/g) ?? [];
}

function skew({ image }: Scheduler, cluster: string): Finding[] {
  const minorOf = (version: string): number => Number(/(?:^|:)v?1\.(\d+)/.exec(version)?.[1]);
  const behind = minorOf(cluster) - minorOf(image);
  // A tag that is no version tells nothing.
  if (!behind) return [];
  // Kubernetes supports a scheduler that is one minor version older than the API server, and none newer.
  const message = `the bundled scheduler, ${image}, is ${behind > 0 ? 'older' : 'newer'} than the cluster, ${cluster}`;
  const fix = "Run helm upgrade, with scheduler.image.tag empty or at the cluster's version.";
  return [(behind === 1 ? warning : fault)(message, fix)];
}

async function deviceClaims(api: KubeApi, bundled: Scheduler): Promise<Finding[]> {
  const pods = (await listDevicePods(api))
    .filter(({ spec }) => spec?.schedulerName === bundled.name && spec.resourceClaims?.length)
    .map(({ metadata }) => keyOf(metadata ?? {}));
  if (pods.length === 0) return [];
  return [
    warning(
      `these GPU pods have DRA claims, whose devices the bundled scheduler and the cluster's may both give out: ${some(pods)}`,
      'Use scheduler.mode=external, so that one scheduler allocates every device.',
    ),
  ];
}

function gap(
  { name, asksAbout }: Scheduler,
  installation: Installation,
  admitted: readonly string[],
): Finding[] {
  if (installation.flag('route-from-schedulers').some((list) => list.split(',').includes(name))) return [];
  const unasked = (installation.managedResources ?? []).filter((resource) => !asksAbout.includes(resource));
  if (admitted.includes(name)) {
    const message = `GPU pods may use ${name}, which does not ask us about ${some(unasked)}, so holds are not safe`;
    const fix =
      'Add the extender to its configuration, or move it from scheduler.otherNames to scheduler.takeOverFrom.';
    return unasked.length > 0 ? [fault(message, fix)] : [];
  }
  if (unasked.length === 0)
    return [warning(`${name} asks us, but its GPU pods are refused`, 'Add it to scheduler.otherNames.')];
  const fix =
    'Add it to scheduler.takeOverFrom; or give it the extender, and add it to scheduler.otherNames.';
  return ASSIGNED.includes(name)
    ? [warning(`GPU pods that a webhook sends to ${name} are refused`, fix)]
    : [];
}
