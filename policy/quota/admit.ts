// Whether a request may have its units at all, wherever they would go.
import { groupRefusal } from '../claim/members.js';
import { termRefusal } from '../claim/terms.js';
import { whyNotEntitled } from '../lending/rules.js';
import type { Allocation, Phase } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { VGPU_LABEL } from '../model/names.js';
import type { Budget, GpuClass, Identity } from '../model/objects.js';
import type { Member, Request } from '../model/request.js';
import { isEmpty, type Units } from '../model/units.js';
import { type Hint, ON, type Wait, wait } from '../model/wait.js';
import { RAW_KEY_PREFIX, scopesAbove } from './budgets.js';
import { mixedVgpus, overMaxCount, type Share, unentitled } from './limits.js';
import { keptForNominees } from './nominees.js';
import { beyondClaims } from './raw-gpus.js';
import { budgetRefusal, budgetsOf, usageOf } from './usage.js';

interface Item extends Share, Pick<Member, 'className' | 'claim' | 'change'> {
  readonly allocation: Allocation;
  readonly gpuClass: GpuClass;
  readonly phase: Phase;
}

export function classNotFound(className: string): Wait {
  const message = `GPUClass ${className} does not exist. List the classes with: kubectl get gpuclasses`;
  return wait('ClassNotFound', message, [ON.class(className)]);
}

/** What the API server refuses to let us place stands aside; it would reserve the same units again and again. */
export function backingOff(cluster: Cluster, objects: readonly (Identity | undefined)[]): Wait | undefined {
  const at = Math.max(0, ...objects.map((object) => (object && cluster.retryAt(object.uid)) ?? 0));
  if (at <= cluster.now()) return undefined;
  const message = 'The API server refuses the write that would place it; its WriteRefused event says why.';
  return wait('WriteRefused', message, [{ at }]);
}

/** Only what is new is judged: moves and rebinds need no budget or entitlement. `raw` is what no claim covers. */
export function admit(
  cluster: Cluster,
  request: Request,
  items: readonly Item[],
  raw: Units,
): Wait | undefined {
  const { namespace, attach } = request;
  // A loan counts against no budget.
  if (request.pod?.borrows) return whyNotEntitled(cluster, request.pod) ?? pastAccess(cluster, namespace);
  // Growth is an order for the difference.
  const fresh = items.flatMap((item) => {
    const count = item.count - (item.phase === 'Pending' ? 0 : (item.claim?.count ?? item.count));
    return count > 0 ? { ...item, count } : [];
  });
  const isWhole = attach !== undefined || fresh.some(({ phase }) => phase !== 'Pending');
  const limit = isWhole
    ? overLimit([...items, ...sharesBeside(cluster, request)])
    : fresh.map((item) => overLimit([item])).find(Boolean);
  const refusal =
    refusedMember(cluster, request) ??
    refusedTerm(cluster, request, items) ??
    (fresh.length === 0
      ? limit
      : (closedClass(cluster, fresh) ??
        limit ??
        closedNamespace(cluster, namespace, fresh) ??
        overBudget(cluster, request, fresh)));
  return refusal ?? refusedRaw(cluster, request, fresh, raw);
}

function refusedRaw(
  cluster: Cluster,
  request: Request,
  fresh: readonly Item[],
  raw: Units,
): Wait | undefined {
  const { namespace, attach, members } = request;
  // An adoption leaves the rest of its pod as it runs.
  const isStart = attach !== undefined || members.length === 0;
  return (
    (attach && beyondClaims(cluster.settings, namespace, raw)) ??
    (isStart && !isEmpty(raw)
      ? (pastAccess(cluster, namespace) ?? overRawKey(cluster, request, fresh, raw))
      : undefined)
  );
}

function refusedMember(cluster: Cluster, { cause, members }: Request): Wait | undefined {
  for (const { claim } of cause === 'group' ? [] : members) {
    const refusal = claim && groupRefusal(cluster, claim);
    if (refusal) return refusal;
  }
  return undefined;
}

function refusedTerm(cluster: Cluster, { cause, pod }: Request, items: readonly Item[]): Wait | undefined {
  const adopted = cause === 'adoption' ? pod : undefined;
  for (const { gpuClass, allocation, phase, claim, change } of items) {
    if (phase !== 'Pending' && !change) continue;
    const refusal = termRefusal(cluster, gpuClass, allocation, change && claim, adopted);
    if (refusal) return refusal;
  }
  return undefined;
}

function pastAccess(cluster: Cluster, namespace: string): Wait | undefined {
  return (cluster.objects.namespaces.get(namespace)?.accessUntil ?? Infinity) <= cluster.now()
    ? wait('Expired', `The access of namespace ${namespace} to GPUs has ended. An operator can extend it.`)
    : undefined;
}

export function isManaged({ settings }: Cluster, resource: string): boolean {
  return settings.managedResources?.includes(resource) !== false;
}

export function notManaged({ name, resource }: Pick<GpuClass, 'name' | 'resource'>): Wait {
  return wait(
    'ResourceNotManaged',
    `The scheduler does not ask about ${resource}, so GPUClass ${name} cannot be held. An operator must add it to the managed resources.`,
  );
}

function closedClass(cluster: Cluster, items: readonly Item[]): Wait | undefined {
  for (const { name, resource, deleting } of items.map((item) => item.gpuClass)) {
    if (deleting) return wait('ClassDeleted', `GPUClass ${name} is being deleted, and takes no new claims.`);
    if (!isManaged(cluster, resource)) return notManaged({ name, resource });
  }
  return undefined;
}

function sharesBeside({ objects }: Cluster, { beside = [] }: Request): Share[] {
  return beside.flatMap(({ className, count }) => {
    const gpuClass = objects.classes.get(className);
    return gpuClass ? { gpuClass, count } : [];
  });
}

function overLimit(items: readonly Share[]): Wait | undefined {
  const [over, mixed] = [overMaxCount(items), mixedVgpus(items)];
  if (!over)
    return (
      mixed && wait('MaxCount', `A consumer may have vGPUs of one class only, not of ${mixed.join(' and ')}.`)
    );
  const { name, maxCount } = over.gpuClass;
  return wait(
    'MaxCount',
    `GPUClass ${name} allows one consumer at most ${maxCount} (maxCount), not ${over.count}.`,
  );
}

function closedNamespace({ objects }: Cluster, namespace: string, items: readonly Item[]): Wait | undefined {
  const state = objects.namespaces.get(namespace);
  if (state?.deleting)
    return wait('NamespaceDeleted', `Namespace ${namespace} is being deleted, and gets nothing new.`);
  const vgpu = unentitled(items, state?.vgpuEntitled ?? false);
  if (vgpu === undefined) return undefined;
  return wait(
    'NotEntitled',
    `GPUClass ${vgpu} offers vGPUs, which need the label ${VGPU_LABEL}=true on namespace ${namespace}.`,
  );
}

function overBudget(cluster: Cluster, request: Request, items: readonly Item[]): Wait | undefined {
  const { namespace } = request;
  if (!cluster.knows('tenants') && scopesAbove(namespace).length > 0) {
    const message = `The tenants above ${namespace} cannot be read. An operator must let gpu-ledger list HelmReleases.`;
    return wait('BudgetsUnavailable', message, [ON.tenants]);
  }
  const { kept, retryOn } = keptForNominees(cluster, request);
  const refusal = budgetRefusal(cluster, namespace, items, usageOf(cluster, [request], kept));
  if (refusal?.reason !== 'Budget') return refusal && { ...refusal, retryOn: [] };
  return { ...refusal, retryOn: [...refunds(namespace, budgetsOf(cluster, namespace)), ...retryOn] };
}

/** Beside a GPU key, a raw key caps claims and raw pods together. Kubernetes alone would not count idle holds. */
function overRawKey(
  cluster: Cluster,
  request: Request,
  fresh: readonly Item[],
  raw: Units,
): Wait | undefined {
  const budgets = budgetsOf(cluster, request.namespace);
  for (const { owner, scope, subtree, limits, rawLimits } of budgets) {
    if (Object.keys(limits).length === 0) continue;
    for (const [resource, units] of Object.entries(raw)) {
      const limit = rawLimits[resource] ?? Infinity;
      const wanted = fresh.reduce(
        (sum, item) => sum + (item.gpuClass.resource === resource ? item.count : 0),
        units,
      );
      if (usageOf(cluster, [request]).ofResource(scope, subtree, resource) + wanted <= limit) continue;
      const message = `with the GPUClaims there, this pod would exceed ${RAW_KEY_PREFIX}${resource} of ${owner}, whose limit is ${limit}`;
      return wait('Budget', message, refunds(request.namespace, budgets));
    }
  }
  return undefined;
}

function refunds(namespace: string, budgets: readonly Budget[]): Hint[] {
  return [namespace, ...budgets.map(({ scope }) => scope)].map(ON.refund);
}
