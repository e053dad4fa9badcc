// Which rows a report keeps.
import { serves } from '../../../policy/fit/eligibility.js';
import type { Claim } from '../../../policy/model/claim.js';
import type { Earmark } from '../../../policy/model/earmark.js';
import type { Group } from '../../../policy/model/group.js';
import type { Decision } from '../../commit/journal.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Narrowing, RawPodRow } from '../report.js';
import type { Waiter } from './waits.js';

export function matches(wanted: string | undefined, actual: string | undefined): boolean {
  return wanted === undefined || wanted === actual;
}

interface Filters {
  readonly node: (name: string) => boolean;
  readonly claim: (claim: Claim) => boolean;
  readonly group: (group: Group) => boolean;
  readonly earmark: (earmark: Earmark) => boolean;
  readonly rawPod: (pod: RawPodRow) => boolean;
  readonly waiter: (waiter: Waiter) => boolean;
  readonly decision: (decision: Decision) => boolean;
}

/** By `node`, `class` and `namespace`. */
export function filtersOf(
  { objects, accounts }: Ledger,
  { node, class: className, namespace }: Narrowing,
): Filters & { readonly resource: (name: string) => boolean } {
  const gpuClass = className === undefined ? undefined : objects.classes.get(className);
  const resource = (name: string): boolean => className === undefined || name === gpuClass?.resource;
  const isOfClass = (name = ''): boolean => {
    if (!gpuClass) return className === undefined;
    const view = objects.nodes.get(name);
    return view ? serves(view, gpuClass) : accounts.on(name).has(gpuClass.resource);
  };
  const onNode = (name: string): boolean => matches(node, name) && isOfClass(name);
  return {
    node: onNode,
    resource,
    claim: (claim) =>
      matches(namespace, claim.namespace) && matches(className, claim.className) && matches(node, claim.node),
    group: (group) =>
      matches(namespace, group.namespace) &&
      matches(className, group.className) &&
      (node === undefined || Boolean(group.grant?.members.some((member) => member.node === node))),
    earmark: (earmark) =>
      matches(namespace, earmark.holder.namespace) &&
      matches(className, earmark.className) &&
      (node === undefined || earmark.nodes.has(node)),
    rawPod: (pod) => matches(namespace, pod.namespace) && resource(pod.resourceName) && onNode(pod.nodeName),
    waiter: (waiter) =>
      matches(namespace, waiter.namespace) &&
      (className === undefined || waiter.classes.includes(className)) &&
      (node === undefined || waiter.claims.some((claim) => claim.node === node)),
    decision: (decision) =>
      matches(namespace, decision.namespace) &&
      (matches(node, decision.node) || node === decision.fromNode) &&
      (decision.className === undefined ? isOfClass(decision.node) : matches(className, decision.className)),
  };
}

/** By `search`: each of its words is a part of some name in the row, in any case. */
export function searchFor(search = ''): Filters & { readonly tenant: (namespace: string) => boolean } {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  const among =
    <T>(namesIn: (item: T) => (string | undefined)[]) =>
    (item: T): boolean => {
      const names = words.length > 0 ? namesIn(item).join(' ').toLowerCase() : '';
      return words.every((word) => names.includes(word));
    };
  return {
    node: among((name) => [name]),
    tenant: among((namespace) => [namespace]),
    claim: among(({ key, name, className, node, attachedTo }) => [
      key,
      `claim/${name}`,
      className,
      node,
      attachedTo && `${attachedTo.kind}/${attachedTo.name}`,
    ]),
    group: among(({ key, name, className, grant }) => [key, `group/${name}`, className, grant?.domain]),
    earmark: among(({ holder, className, nodes }) => [...namesOf(holder), className, ...nodes.keys()]),
    rawPod: among((pod) => [...namesOf({ ...pod, kind: 'pod' }), pod.resourceName, pod.nodeName]),
    waiter: among(({ namespace, object, reason, classes, claims }) => [
      object.replace(/^\w+/, namespace),
      object,
      reason,
      ...classes,
      ...claims.flatMap((claim) => namesOf({ ...claim, kind: 'claim' })),
    ]),
    decision: among((decision) => [...namesOf(decision), decision.action, decision.node, decision.fromNode]),
  };
}

function namesOf({ kind, namespace, name }: Record<'kind' | 'namespace' | 'name', string>): string[] {
  return [`${namespace}/${name}`, `${kind}/${name}`];
}
