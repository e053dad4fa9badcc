// What keeps a pod off a node, in the shapes that Kubernetes gives it.

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[] | undefined;
}

export interface NodeSelectorTerm {
  readonly matchExpressions?: readonly Requirement[] | undefined;
  readonly matchFields?: readonly Requirement[] | undefined;
}

export type Labels = Readonly<Record<string, string>>;

export function requirementsOf(selector: Labels): Requirement[] {
  return Object.entries(selector).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

export interface NodeRules {
  readonly selector: Labels;
  /** Each list must have a term that matches: the pod's own, and one for each bound volume. */
  readonly required: readonly (readonly NodeSelectorTerm[])[];
}

export const ANY_NODE: NodeRules = { selector: {}, required: [] };

export interface Taint {
  readonly key: string;
  readonly value?: string | undefined;
  readonly effect: string;
}

export interface Toleration {
  readonly key?: string | undefined;
  readonly operator?: string | undefined;
  readonly value?: string | undefined;
  readonly effect?: string | undefined;
}
