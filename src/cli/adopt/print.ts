import { stringify } from 'yaml';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { NAMESPACES, VMS } from '../../api/kinds.js';
import { paragraphs } from '../../insight/text/layout.js';
import { type ClusterFlags, comment, kubectl, mergePatch } from '../cluster/script.js';
import type { Kind, ObjectMeta } from '../../kube/objects.js';
import type { Proposal } from './proposal.js';

export const ADOPT_OUTPUTS = ['manifests', 'patches', 'commands'] as const;
export type AdoptOutput = (typeof ADOPT_OUTPUTS)[number];

interface Patch {
  readonly kind: Kind;
  readonly metadata: ObjectMeta;
  readonly change: { readonly metadata?: ObjectMeta; readonly spec?: object };
}

/** A patch is never a document among the manifests: `kubectl apply` would take it for the whole VM. */
export function proposalText(proposal: Proposal, output: AdoptOutput, cluster: ClusterFlags): string {
  const patches = patchesOf(proposal);
  const commands = patches.map(({ kind, metadata, change }) =>
    kubectl(cluster, mergePatch(kind, metadata, change)),
  );
  if (output === 'commands') return paragraphs([commands]);
  if (output === 'patches') {
    const warning = comment("Patches for a kustomization's `patches`. Do not give them to kubectl apply.");
    return patches.length > 0 ? `${warning}\n${documents(patches.map(asObject))}` : '';
  }

  const objects = [...proposal.classes, ...proposal.claims];
  const then =
    'After applying these, run the following (printed alone by -o commands, and for Git by -o patches):';
  const comments = paragraphs([
    objects.length + patches.length === 0 ? [comment('There is nothing to adopt.')] : [],
    commands.length > 0 ? [then, ...commands].map(comment) : [],
    proposal.notes.map(comment),
  ]);
  return documents(objects) + (objects.length > 0 && comments ? '\n' : '') + comments;
}

function patchesOf({ entitle, vms }: Proposal): Patch[] {
  const entitlements = entitle.map((name) => ({
    kind: NAMESPACES,
    metadata: { name },
    change: { metadata: { labels: { [LABEL.vgpuEntitlement]: 'true' } } },
  }));
  const templates = vms.map(({ metadata, claims }) => {
    const annotations = { [ANNOTATION.claims]: JSON.stringify(claims.map((claim) => ({ claim }))) };
    const labels = { [LABEL.claimReference]: 'true' };
    return { kind: VMS, metadata, change: { spec: { template: { metadata: { annotations, labels } } } } };
  });
  return [...entitlements, ...templates];
}

function asObject({ kind: { apiVersion, kind }, metadata, change }: Patch): object {
  return { apiVersion, kind, metadata: { ...metadata, ...change.metadata }, spec: change.spec };
}

/** kubectl reads YAML 1.1, in which a VM named `no` or `on` must be quoted. */
function documents(objects: readonly object[]): string {
  return objects.map((object) => stringify(object, { version: '1.1', lineWidth: 0 })).join('---\n');
}
