// Node selectors and required node affinity, decided as kube-scheduler decides them.
import type { Labels, NodeRules, Requirement, NodeSelectorTerm } from '../model/node-rules.js';

interface LabelledNode {
  readonly name: string;
  readonly labels: Labels;
}

const NO_VALUES: readonly string[] = [];

export function allows(rules: NodeRules, node: LabelledNode): boolean {
  return (
    hasLabels(node.labels, rules.selector) &&
    rules.required.every((terms) => terms.some((term) => matchesTerm(term, node)))
  );
}

/** A key with an empty value must be present, and empty. */
export function hasLabels(labels: Labels, selector: Labels): boolean {
  for (const key in selector) if (labels[key] !== selector[key]) return false;
  return true;
}

export function isEmptyTerm(term: NodeSelectorTerm): boolean {
  return !term.matchExpressions?.length && !term.matchFields?.length;
}

function matchesTerm(term: NodeSelectorTerm, node: LabelledNode): boolean {
  return (
    !isEmptyTerm(term) &&
    (term.matchExpressions ?? []).every((requirement) => matchesLabel(requirement, node.labels)) &&
    (term.matchFields ?? []).every((requirement) => matchesField(requirement, node.name))
  );
}

/** A requirement that the scheduler cannot parse matches nothing, even when it is a negative one. */
export function matchesLabel({ key, operator, values }: Requirement, labels: Labels): boolean {
  const wanted = values ?? NO_VALUES;
  const valid = validValues(wanted);
  if (!valid) return false;
  // `constructor` is a valid key, and every object inherits one.
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && valid.has(value);
    case 'NotIn':
      return wanted.length > 0 && (value === undefined || !valid.has(value));
    case 'Exists':
      return wanted.length === 0 && value !== undefined;
    case 'DoesNotExist':
      return wanted.length === 0 && value === undefined;
    case 'Gt':
      return wanted.length === 1 && isBelow(wanted[0], value);
    case 'Lt':
      return wanted.length === 1 && isBelow(value, wanted[0]);
    default:
      return false;
  }
}

/** The name is a node's only field; any other reads as empty. */
function matchesField({ key, operator, values }: Requirement, name: string): boolean {
  if (values?.length !== 1) return false;
  const equal = values[0] === (key === 'metadata.name' ? name : '');
  return operator === 'In' ? equal : operator === 'NotIn' && !equal;
}

/** A list may name thousands of nodes, and is matched against each of them. */
const parsed = new WeakMap<readonly string[], ReadonlySet<string> | null>();

function validValues(values: readonly string[]): ReadonlySet<string> | null {
  const known = parsed.get(values);
  if (known !== undefined) return known;
  const valid = values.every(isLabelValue) ? new Set(values) : null;
  parsed.set(values, valid);
  return valid;
}

export function isLabelValue(value: string): boolean {
  return value.length <= 63 && /^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/.test(value);
}

function isBelow(low: string | undefined, high: string | undefined): boolean {
  const [a, b] = [int64(low), int64(high)];
  return a !== undefined && b !== undefined && a < b;
}

/** A label's value cannot have a sign. */
function int64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return value < 2n ** 63n ? value : undefined;
}
