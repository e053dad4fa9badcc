// The JSON that a tenant gets: the list of what may be shown. A field that is added to the operator's rows is
// not shown to a tenant until it is named here.
import type { Explanation } from '../explain/explanation.js';
import type { BorrowerRow, BudgetRow, ClaimRow, GroupRow, RawPodRow, WaitRow } from '../report.js';

export const CLAIM_FIELDS = [
  'namespace',
  'name',
  'className',
  'count',
  'phase',
  'terminating',
  'from',
  'until',
  'asked',
  'nodeName',
  'attachedTo',
  'createdAt',
  'group',
  'share',
] as const satisfies (keyof ClaimRow)[];

export const GROUP_FIELDS = [
  'namespace',
  'name',
  'className',
  'count',
  'replicas',
  'readyReplicas',
  'phase',
  'terminating',
  'topologyKey',
  'domain',
  'from',
  'until',
  'queuePosition',
  'createdAt',
] as const satisfies (keyof GroupRow)[];

export const POD_FIELDS = [
  'namespace',
  'name',
  'nodeName',
  'resourceName',
  'count',
] as const satisfies (keyof RawPodRow)[];

export const BUDGET_FIELDS = ['source', 'key', 'used', 'limit'] as const satisfies (keyof BudgetRow)[];

export function pick<Row, Field extends keyof Row>(row: Row, fields: readonly Field[]): Pick<Row, Field> {
  return Object.fromEntries(fields.map((field) => [field, row[field]])) as Pick<Row, Field>;
}

/** What the GPUClass itself says. The figures are absent until a leader has written its status. */
export interface OfferRow {
  readonly name: string;
  readonly displayName?: string | undefined;
  readonly mode: string;
  readonly resourceName: string;
  readonly free?: number | undefined;
  readonly largestOrder?: number | undefined;
  readonly problems: readonly string[];
}

export interface EventRow {
  readonly time: string;
  readonly object: string;
  readonly reason: string;
  readonly message: string;
}

export interface TenantReport {
  readonly view: 'tenant';
  readonly namespace: string;
  readonly time: string;
  readonly classes: readonly OfferRow[];
  readonly claims: readonly ClaimRow[];
  readonly groups: readonly GroupRow[];
  readonly rawPods: readonly RawPodRow[];
  readonly borrowers: readonly BorrowerRow[];
  /** `used` is this namespace's alone. */
  readonly budgets: readonly BudgetRow[];
  /** Oldest first. */
  readonly waiting: readonly WaitRow[];
  /** The length of each list before `limit` cut it. */
  readonly totals: Readonly<Record<'claims' | 'groups' | 'rawPods' | 'borrowers' | 'waiting', number>>;
}

export type TenantVerdict = Pick<
  Explanation,
  | 'verdict'
  | 'reason'
  | 'message'
  | 'nodeName'
  | 'from'
  | 'until'
  | 'earliestStart'
  | 'queuePosition'
  | 'replicas'
  | 'pods'
  | 'advice'
>;

export interface TenantExplanation
  extends TenantVerdict, Pick<Explanation, 'object' | 'namespace' | 'claims' | 'groups' | 'budgets'> {
  readonly view: 'tenant';
  readonly nodes: readonly [];
  readonly events: readonly EventRow[];
}

/** The question is one that only an operator may ask. */
export class OperatorsOnly extends Error {
  readonly status = 403;
}
