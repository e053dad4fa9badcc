import type { Group } from '../../policy/model/group.js';
import { parseClaims } from '../api/claims-annotation.js';
import {
  GPU_CLAIM_GROUPS,
  GPU_CLAIMS,
  GPU_CLASSES,
  KUBEVIRTS,
  NAMESPACES,
  PRIORITY_CLASSES,
} from '../api/kinds.js';
import { claimView, classView } from '../api/views/claim.js';
import { groupView } from '../api/views/group.js';
import { namespaceView, permittedResources, priorityClassView } from '../api/views/surroundings.js';
import { hasStatus, type KubeApi, listAll, unlessMissing } from '../kube/api.js';
import type { KubeObject } from '../kube/objects.js';
import type { Lookup, NamedClaim } from './lookup.js';
import { groupNameOf, withGroup } from './members.js';

/** Reads what the review of this consumer needs straight from the API server. */
export async function liveLookup(api: KubeApi, namespace: string, consumer: KubeObject): Promise<Lookup> {
  const parsed = parseClaims(consumer.metadata);
  const entries = parsed && 'entries' in parsed ? parsed.entries : [];
  const names = entries.flatMap((entry) => ('claim' in entry ? [entry.claim] : []));
  const [classes, home, kubeVirts = [], claims] = await Promise.all([
    listAll(api, GPU_CLASSES),
    unlessMissing(api.get(NAMESPACES, { name: namespace })),
    unlessMissing(listAll(api, KUBEVIRTS)),
    Promise.all(names.map((name) => readClaim(api, namespace, name))),
  ]);
  // Without them a consumer only goes without its priority, so it is admitted all the same.
  const priorityClasses = classes.some(({ spec }) => spec.priorityClassName)
    ? await listAll(api, PRIORITY_CLASSES).catch(() => [])
    : [];
  return {
    namespace,
    classes: classes.map((object, arrival) => classView(object, arrival)),
    entitled: home !== undefined && namespaceView(home).vgpuEntitled,
    mayBorrow: home !== undefined && namespaceView(home).mayBorrow,
    accessUntil: home && namespaceView(home).accessUntil,
    claim: (name) => claims[names.indexOf(name)],
    priorityClass(name) {
      const found = priorityClasses.find(({ metadata }) => metadata?.name === name);
      return found && priorityClassView(found);
    },
    permits: (resource) =>
      kubeVirts.every((object) => permittedResources(object)?.includes(resource) ?? true),
  };
}

async function readClaim(api: KubeApi, namespace: string, name: string): Promise<NamedClaim | undefined> {
  const object = await unlessMissing(api.get(GPU_CLAIMS, { namespace, name }));
  const claim = object && claimView(object, 0);
  const group = groupNameOf(name, claim);
  return withGroup(name, claim, group === undefined ? undefined : await readGroup(api, namespace, group));
}

async function readGroup(api: KubeApi, namespace: string, name: string): Promise<Group | undefined> {
  try {
    return groupView(await api.get(GPU_CLAIM_GROUPS, { namespace, name }), 0);
  } catch (error) {
    // The roles of an earlier release do not let us read groups, and none is granted then.
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}
