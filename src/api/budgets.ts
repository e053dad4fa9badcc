import type { Budget, Quota } from '../../policy/model/objects.js';
import { RAW_KEY_PREFIX, ROOT_TENANT, TENANT_PREFIX } from '../../policy/quota/budgets.js';
import { LABEL, quotaKey } from './keys.js';
import { isDnsLabel } from './names.js';
import type { HelmReleaseObject, ResourceQuota } from './objects.js';
import { isExtendedResource } from './pod-units.js';
import { wholeUnits } from './quantity.js';

type Keys = Pick<Budget, 'limits' | 'unreadable' | 'rawLimits'>;

const GPU_KEY_PREFIX = quotaKey('');
const NO_KEYS: Keys = { limits: {}, unreadable: [], rawLimits: {} };

/** The budget in a ResourceQuota, or undefined when it has no key that could concern GPUs. */
export function quotaBudget({ metadata, spec }: ResourceQuota): Budget | undefined {
  const keys = readKeys(entriesOf(spec?.hard));
  if (!keys || !metadata?.namespace) return undefined;
  return namespaceBudget(metadata.name ?? '', metadata.namespace, keys);
}

/** A ResourceQuota with any key of ours, be it one that limits nothing. */
export function quotaView(object: ResourceQuota): Quota | undefined {
  const {
    metadata: { name = '', namespace = '', uid = '', resourceVersion = '' } = {},
    spec,
    status,
  } = object;
  const keys = Object.keys(spec?.hard ?? {}).flatMap((key) => {
    const className = classNameIn(key);
    return className === undefined ? [] : { key, className, used: wholeUnits(status?.used?.[key]) };
  });
  const budget =
    quotaBudget(object) ?? (keys.length > 0 ? namespaceBudget(name, namespace, NO_KEYS) : undefined);
  return (
    budget && { ...budget, key: `${namespace}/${name}`, name, namespace, uid, version: resourceVersion, keys }
  );
}

function namespaceBudget(name: string, namespace: string, keys: Keys): Budget {
  return { owner: `ResourceQuota ${name}`, scope: namespace, subtree: false, ...keys };
}

/** The budget of a Cozystack tenant, or undefined when the release is no tenant or has no such key. */
export function tenantBudget({ metadata, spec }: HelmReleaseObject): Budget | undefined {
  if (metadata?.labels?.[LABEL.applicationKind] !== 'Tenant') return undefined;
  const scope = tenantNamespace(metadata.namespace ?? '', metadata.name ?? '');
  const keys = readKeys(entriesOf(spec?.values?.resourceQuotas).map(([key, value]) => [inFull(key), value]));
  if (!keys || scope === undefined) return undefined;
  return { owner: `tenant ${scope}`, scope, subtree: true, ...keys };
}

/** The namespace that a release stands for. It is always below the release's own, so none can cap a stranger. */
function tenantNamespace(parent: string, release: string): string | undefined {
  if (!parent.startsWith(TENANT_PREFIX) || !release.startsWith(TENANT_PREFIX)) return undefined;
  return parent === ROOT_TENANT ? release : `${parent}-${release.slice(TENANT_PREFIX.length)}`;
}

/** A tenant's values may name a resource without `requests.`. */
function inFull(key: string): string {
  return isExtendedResource(key) && !key.startsWith(GPU_KEY_PREFIX) ? RAW_KEY_PREFIX + key : key;
}

function readKeys(entries: readonly (readonly [string, unknown])[]): Keys | undefined {
  const limits: Record<string, number> = {};
  const rawLimits: Record<string, number> = {};
  const unreadable: string[] = [];
  const keep = (into: Record<string, number>, name: string, key: string, value: unknown): void => {
    const limit = wholeUnits(value);
    if (limit === undefined) unreadable.push(key);
    else into[name] = Math.min(limit, Object.hasOwn(into, name) ? (into[name] ?? limit) : limit);
  };
  for (const [key, value] of entries) {
    const className = classNameIn(key);
    const resource = after(RAW_KEY_PREFIX, key);
    if (className === undefined && isExtendedResource(resource)) keep(rawLimits, resource, key, value);
    else if (isDnsLabel(className)) keep(limits, className, key, value);
  }
  const found = Object.keys(limits).length + Object.keys(rawLimits).length + unreadable.length;
  return found > 0 ? { limits, unreadable, rawLimits } : undefined;
}

/** What one of our keys names, rightly or not. Cozystack writes them with `requests.` in front. */
function classNameIn(key: string): string | undefined {
  return after(GPU_KEY_PREFIX, key) || after(RAW_KEY_PREFIX + GPU_KEY_PREFIX, key) || undefined;
}

function after(prefix: string, key: string): string {
  return key.startsWith(prefix) ? key.slice(prefix.length) : '';
}

/** A release's values have no schema. */
function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}
