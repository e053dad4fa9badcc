import { isDeepStrictEqual } from 'node:util';
import type { Toleration } from '../../policy/model/node-rules.js';
import { BORROWS_AND_CLAIMS } from '../../policy/plan/requests.js';
import { asksToBorrow } from '../api/borrower.js';
import { parseClaims } from '../api/claims-annotation.js';
import { ANNOTATION, LABEL, RECLAIMING_TAINT, SCHEDULING_GATE } from '../api/keys.js';
import { VMIS } from '../api/kinds.js';
import type { Pod } from '../api/objects.js';
import { ourPin, ownTerms } from '../api/pin.js';
import { podUnits } from '../api/pod-units.js';
import { billOnce } from './bill-once.js';
import { classFault, type Claimed, claimedBy, excess, isGpu } from './claimed.js';
import { capToNotice, capToTurnaround } from './grace.js';
import type { Lookup } from './lookup.js';
import { prioritize } from './priority.js';
import type { Rules } from './rules.js';
import { type Operation, remove, set, type Verdict } from './verdict.js';

type Units = ReadonlyMap<string, number>;

/**
 * Routes a GPU pod, and prepares a consumer's pod or a borrower for its node. The chart's policies, which run
 * afterwards, refuse a forged owner or migration label, `nodeName`, other schedulers and what a borrower may not have.
 */
export function reviewPod(pod: Pod, lookup: Lookup, rules: Rules): Verdict {
  const units = new Map(Object.entries(podUnits(pod.spec)).filter(([name]) => isGpu(name, lookup, rules)));
  const routed = [...(units.size > 0 ? route(pod, rules) : []), ...forgetPlacement(pod)];
  if (asksToBorrow(pod.metadata)) {
    const { patch, ...verdict } = reviewBorrower(pod, units, lookup, rules);
    return { ...verdict, patch: [...routed, ...patch] };
  }
  const claims = parseClaims(pod.metadata);
  if (!claims) return { patch: routed };

  // A launcher was judged as a VMI. Refusing it now would only make KubeVirt retry.
  const launcher = isLauncher(pod);
  const isMigrationTarget = pod.metadata?.labels?.[LABEL.migrationTarget] !== undefined;
  if ('error' in claims)
    return { refusal: launcher || isMigrationTarget ? undefined : claims.error, patch: routed };

  const claimed = claimedBy(claims.entries, lookup);
  const grace = rules.enforce ? capToTurnaround(pod, units, claims.entries, lookup) : [];
  // A migration's target is a raw pod to us, but has to get onto its class's nodes, and is stopped at an end.
  if (isMigrationTarget) return { patch: [...routed, ...tolerate(pod, units, claimed, lookup), ...grace] };
  const priority = rules.enforce ? prioritize(pod, units, claims.entries, claimed, lookup) : [];
  const gated = rules.gate && claims.entries.length > 0 && (launcher || ourPin(pod) !== undefined);
  return {
    ...(launcher ? {} : judgePlainConsumer(units, claimed, lookup, rules)),
    patch: [
      ...routed,
      ...tolerate(pod, units, claimed, lookup),
      ...priority,
      ...grace,
      ...billOnce(pod, units, claimed, rules),
      ...(gated ? gate(pod, rules) : []),
    ],
  };
}

function isLauncher(pod: Pod): boolean {
  return (pod.metadata?.ownerReferences ?? []).some(
    ({ kind, controller }) => controller && kind === VMIS.kind,
  );
}

/** A pod may come before its claims, as it does in a restore: it is admitted, and waits for them. */
function judgePlainConsumer(units: Units, claimed: Claimed, lookup: Lookup, rules: Rules): Verdict {
  const resources = [...claimed.byResource.keys()];
  const known = claimed.missing.length === 0;
  if (known ? resources.length > 0 && !resources.some((name) => units.has(name)) : units.size === 0) {
    const wanted = known ? resources.join(' or ') : 'the GPU resource';
    return {
      refusal: `it names claims and asks for none of their GPUs; add ${wanted} to a container's limits`,
    };
  }
  const uncovered = rules.allowsRaw(lookup.namespace) ? undefined : excess(units, claimed);
  if (uncovered) {
    return { refusal: `${claimed.missing[0] ?? uncovered}; GPUs without a claim are forbidden here` };
  }
  const fault = claimed.missing[0] ?? classFault(claimed, lookup);
  return { warnings: fault ? [`this pod will wait: ${fault}`] : [] };
}

/** It gets no toleration of our taint, which keeps a node's CPU and memory for an owner. */
function reviewBorrower(
  pod: Pod,
  units: Units,
  lookup: Lookup,
  rules: Rules,
): Verdict & { readonly patch: Operation[] } {
  if (parseClaims(pod.metadata) && !isLauncher(pod)) return { refusal: BORROWS_AND_CLAIMS, patch: [] };
  if (units.size === 0 || !rules.enforce) return { patch: [] };
  const classes = lookup.classes.filter(({ resource }) => units.has(resource));
  const unlent = [...units.keys()].find(
    (name) => !classes.some(({ resource, lending }) => lending && resource === name),
  );
  const fault = lookup.mayBorrow
    ? unlent && `no GPUClass lends ${unlent}`
    : `borrowing needs the label ${LABEL.mayBorrow}=true on namespace ${lookup.namespace}`;
  return {
    warnings: fault ? [`this pod will wait: ${fault}`] : [],
    patch: [
      ...addTolerations(
        pod,
        classes.flatMap((offer) => offer.tolerations),
      ),
      ...capToNotice(pod, classes),
    ],
  };
}

function route(pod: Pod, { enforce, scheduler, takesOver }: Rules): Operation[] {
  const isTaken = ['default-scheduler', ...takesOver].includes(
    pod.spec?.schedulerName ?? 'default-scheduler',
  );
  return enforce && scheduler && isTaken ? [set(pod, ['spec', 'schedulerName'], scheduler)] : [];
}

/** A restored or copied pod still carries where we put the original, and a pin can never be undone. */
function forgetPlacement(pod: Pod): Operation[] {
  const marks = [ANNOTATION.boundBy, ANNOTATION.pinnedTo]
    .filter((key) => pod.metadata?.annotations?.[key] !== undefined)
    .map((key) => remove(['metadata', 'annotations', key]));
  if (ourPin(pod) === undefined) return marks;
  const required = ['spec', 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];
  const nodeSelectorTerms = ownTerms(pod);
  return [...marks, nodeSelectorTerms ? set(pod, required, { nodeSelectorTerms }) : remove(required)];
}

function tolerate(pod: Pod, units: Units, claimed: Claimed, lookup: Lookup): Operation[] {
  // A claim that does not exist yet may be of any class whose resource the pod asks for.
  const possible = lookup.classes.filter(({ resource }) => claimed.missing.length > 0 && units.has(resource));
  const wanted = [...claimed.byClass.keys(), ...possible].flatMap((offer) => offer.tolerations);
  // Another class's consumer may be taking its share back on the same node.
  if (lookup.classes.some(({ priorityClassName }) => priorityClassName))
    wanted.push({ ...RECLAIMING_TAINT, operator: 'Exists' });
  return addTolerations(pod, wanted);
}

function addTolerations(pod: Pod, wanted: readonly Toleration[]): Operation[] {
  const own = pod.spec?.tolerations ?? [];
  const all: Toleration[] = [...own];
  for (const toleration of wanted) {
    if (!all.some((other) => isDeepStrictEqual(meaning(other), meaning(toleration)))) all.push(toleration);
  }
  return all.length > own.length ? [set(pod, ['spec', 'tolerations'], all)] : [];
}

/** The API server drops empty strings, so a second call sees what the first one added spelled otherwise. */
function meaning({ key = '', operator, value = '', effect = '' }: Toleration): unknown[] {
  return [key, operator === 'Exists', value, effect];
}

function gate(pod: Pod, { enforce }: Rules): Operation[] {
  const gates = pod.spec?.schedulingGates ?? [];
  // The API server would refuse a gate beside `nodeName`, hiding the policy's better explanation.
  if (!enforce || pod.spec?.nodeName || gates.some(({ name }) => name === SCHEDULING_GATE)) return [];
  return [set(pod, ['spec', 'schedulingGates'], [...gates, { name: SCHEDULING_GATE }])];
}
