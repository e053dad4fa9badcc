// Takes objects out of one cluster and puts them into another, as if they had been there all along.
import { expect } from '@jest/globals';
import * as kinds from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import { kindOf } from '../../src/sandbox/create.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { type Cluster, eventually } from '../e2e/support/cluster.js';
import { fixture } from './fixtures.js';
import { TENANT } from './served-surface.js';

/** Owners come before what they own. */
const KINDS = [
  kinds.NAMESPACES,
  kinds.RESOURCE_QUOTAS,
  kinds.NODES,
  kinds.GPU_NODES,
  kinds.GPU_CLASSES,
  kinds.VMS,
  kinds.VMIS,
  kinds.PODS,
  kinds.GPU_CLAIMS,
  WORKLOADS,
];
/** The API server fills these in again. */
const FILLED_IN = new Set(
  `managedFields resourceVersion creationTimestamp generation terminationMessagePath terminationMessagePolicy
  imagePullPolicy dnsPolicy enableServiceLinks nodeInfo daemonEndpoints lastHeartbeatTime lastProbeTime
  tolerations priority preemptionPolicy securityContext`.split(/\s+/),
);
const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:]{8}Z/g;

export async function dump({ api }: Cluster) {
  const objects = [];
  for (const kind of KINDS) {
    for (const object of await listAll(api, kind))
      if (kind !== kinds.NAMESPACES || object.metadata.name === TENANT)
        objects.push({ apiVersion: kind.apiVersion, kind: kind.kind, ...object });
  }
  return JSON.parse(JSON.stringify(objects, (key, value) => (FILLED_IN.has(key) ? undefined : value)));
}

/** Resolves to the objects as they were sent: with this cluster's UIDs, and as old as at their capture. */
export async function restore({ api }: Cluster, release: string) {
  const { capturedAt, objects } = fixture(release, 'objects');
  const shift = Date.now() - Date.parse(capturedAt);
  const shifted = (time) => new Date(Date.parse(time) + shift).toISOString().replace(/\.\d+/, '');
  const uids = new Map();
  const translated = (object) => {
    const json = JSON.stringify(object).replace(UID, (uid) => uids.get(uid) ?? uid);
    // A rejection holds a digest of its node, which must not change.
    return JSON.parse(object.kind === 'Node' ? json : json.replace(TIME, shifted));
  };
  for (const object of objects) {
    const { metadata, ...rest } = translated(object);
    const created = await api.create(kindOf(object), { ...rest, metadata: { ...metadata, uid: undefined } });
    uids.set(object.metadata.uid, created.metadata.uid);
  }
  // A status may name the UID of a later object.
  const sent = objects.map(translated);
  for (const object of sent.filter(({ status }) => status)) {
    const subresource = ['VirtualMachineInstance', 'Workload'].includes(object.kind) ? undefined : 'status';
    const { metadata, status } = object;
    const stored = await api.get(kindOf(object), metadata);
    await api.replace(kindOf(object), { ...stored, status }, subresource);
  }
  return sent;
}

/** The fields of `old` that `now` lacks or has changed. A list may have grown, in any order. */
function lostFields(old, now, path = ''): string[] {
  if (old === undefined) return [];
  if (typeof old !== 'object' || old === null) return old === now ? [] : [`${path}: ${old} is now ${now}`];
  if (!Array.isArray(old))
    return Object.keys(old).flatMap((key) => lostFields(old[key], now?.[key], `${path}.${key}`));
  return old.flatMap((item, index) =>
    now?.some((other) => lostFields(item, other).length === 0)
      ? []
      : lostFields(item, now?.[index], `${path}[${index}]`),
  );
}

/** What the cluster has lost of these objects. */
export async function lostFrom({ api }: Cluster, objects) {
  const lost = objects.map(async (object) => {
    const stored = await api.get(kindOf(object), object.metadata);
    return lostFields(object, stored, `${object.kind} ${object.metadata.name} `);
  });
  return (await Promise.all(lost)).flat();
}

export const claimsIn = ({ api }: Cluster) => listAll(api, kinds.GPU_CLAIMS);

export const noMoveIsLeft = (cluster: Cluster) =>
  eventually(async () => expect((await claimsIn(cluster)).filter(({ status }) => status?.move)).toEqual([]));
