import { quotaKey } from '../model/names.js';
import type { Budget } from '../model/objects.js';
import type { Settings } from '../model/settings.js';

/** What counts against budgets now, leaving out the order that is being judged. */
export interface Usage {
  /** Units of claims, by class name or `total`. */
  units(scope: string, subtree: boolean, key: string): number;
  /** Units of claims and of raw pods together. */
  ofResource(scope: string, subtree: boolean, resource: string): number;
}

interface OrderItem {
  readonly className: string;
  readonly resource: string;
  readonly count: number;
}

interface BudgetOrder {
  readonly namespace: string;
  readonly wants: readonly OrderItem[];
}

/** A message holds no figure that changes with usage, or each change would rewrite every waiting claim. */
export interface BudgetRefusal {
  readonly reason: 'Budget' | 'RawKey' | 'BudgetsUnavailable';
  readonly message: string;
}

export const TOTAL = 'total';
export const TENANT_PREFIX = 'tenant-';
export const ROOT_TENANT = 'tenant-root';
/** What comes before a resource's name in a quota on it. */
export const RAW_KEY_PREFIX = 'requests.';

/** The tenant namespaces whose subtree holds `namespace`, from itself up to the root. */
export function scopesAbove(namespace: string): readonly string[] {
  if (!namespace.startsWith(TENANT_PREFIX)) return [];
  const scopes: string[] = [];
  for (let end = namespace.length; end > TENANT_PREFIX.length; end = namespace.lastIndexOf('-', end - 1)) {
    scopes.push(namespace.slice(0, end));
  }
  return scopes.at(-1) === ROOT_TENANT ? scopes : [...scopes, ROOT_TENANT];
}

export function caps({ scope, subtree }: Pick<Budget, 'scope' | 'subtree'>, namespace: string): boolean {
  return subtree ? scopesAbove(namespace).includes(scope) : namespace === scope;
}

/** Why the budgets that apply to an order's namespace refuse it, if they do. Its claims count together. */
export function checkBudgets(
  order: BudgetOrder,
  budgets: readonly Budget[],
  usage: Usage,
  { defaultBudget, strictBudgets }: Pick<Settings, 'defaultBudget' | 'strictBudgets'>,
): BudgetRefusal | undefined {
  const { namespace, wants } = order;
  if (wants.length === 0) return undefined;
  const hasGpuKey = budgets.some((budget) => Object.keys(budget.limits).length > 0);
  const applying =
    hasGpuKey || defaultBudget === undefined ? budgets : [...budgets, fallback(namespace, defaultBudget)];
  // What only an operator can mend comes first: waiting for room would not help.
  return (
    firstOf(applying, (budget) => unreadableKey(budget, wants)) ??
    firstOf(applying, (budget) => firstOf(wants, (want) => uncoveredRawKey(budget, want))) ??
    (strictBudgets ? firstOf(wants, (want) => unbudgeted(namespace, applying, want)) : undefined) ??
    firstOf(applying, (budget) => firstOf(wants, (want) => exceeded(budget, want, wants, usage)))
  );
}

function fallback(scope: string, total: number): Budget {
  const limits = { [TOTAL]: total };
  return { owner: 'the default budget', scope, subtree: false, limits, unreadable: [], rawLimits: {} };
}

function unreadableKey(
  { owner, unreadable }: Budget,
  wants: readonly OrderItem[],
): BudgetRefusal | undefined {
  // A quota on some other resource is not ours to judge.
  const key = unreadable.find(
    (name) =>
      [quotaKey(''), RAW_KEY_PREFIX + quotaKey('')].some((ours) => name.startsWith(ours)) ||
      wants.some((want) => name === rawKey(want)),
  );
  if (key === undefined) return undefined;
  return { reason: 'BudgetsUnavailable', message: `${key} of ${owner} is not a whole number; correct it` };
}

function covers({ limits }: Budget, { className }: OrderItem): boolean {
  return Object.hasOwn(limits, className) || Object.hasOwn(limits, TOTAL);
}

function unbudgeted(
  namespace: string,
  budgets: readonly Budget[],
  want: OrderItem,
): BudgetRefusal | undefined {
  if (budgets.some((budget) => covers(budget, want))) return undefined;
  return {
    reason: 'Budget',
    message:
      `no budget of namespace ${namespace} covers the class ${want.className}, and budgets are strict; ` +
      `add ${quotaKey(want.className)} or ${quotaKey(TOTAL)} to a ResourceQuota there`,
  };
}

function uncoveredRawKey(budget: Budget, want: OrderItem): BudgetRefusal | undefined {
  const limit = limitOf(budget.rawLimits, want.resource);
  if (limit === undefined || covers(budget, want)) return undefined;
  return {
    reason: 'RawKey',
    message:
      `${budget.owner} limits ${rawKey(want)} to ${limit}, which claims would sidestep; ` +
      `add ${quotaKey(want.className)} or ${quotaKey(TOTAL)} to it`,
  };
}

function exceeded(
  { owner, scope, subtree, limits, rawLimits }: Budget,
  want: OrderItem,
  wants: readonly OrderItem[],
  usage: Usage,
): BudgetRefusal | undefined {
  const refuse = (key: string, limit: number): BudgetRefusal => ({
    reason: 'Budget',
    message: `this order would exceed ${key} of ${owner}, whose limit is ${limit}`,
  });
  for (const key of [want.className, TOTAL]) {
    const limit = limitOf(limits, key);
    if (limit === undefined) continue;
    const wanted = sum(wants.filter(({ className }) => key === TOTAL || className === key));
    if (usage.units(scope, subtree, key) + wanted > limit) return refuse(quotaKey(key), limit);
  }
  const limit = limitOf(rawLimits, want.resource);
  if (limit === undefined) return undefined;
  const wanted = sum(wants.filter(({ resource }) => resource === want.resource));
  const over = usage.ofResource(scope, subtree, want.resource) + wanted > limit;
  return over ? refuse(rawKey(want), limit) : undefined;
}

/** A class may be called `constructor`. */
function limitOf(limits: Readonly<Record<string, number>>, key: string): number | undefined {
  return Object.hasOwn(limits, key) ? limits[key] : undefined;
}

function rawKey(want: OrderItem): string {
  return RAW_KEY_PREFIX + want.resource;
}

function sum(wants: readonly OrderItem[]): number {
  return wants.reduce((total, want) => total + want.count, 0);
}

function firstOf<T>(
  items: readonly T[],
  judge: (item: T) => BudgetRefusal | undefined,
): BudgetRefusal | undefined {
  for (const item of items) {
    const refusal = judge(item);
    if (refusal) return refusal;
  }
  return undefined;
}
