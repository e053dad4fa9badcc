// Commands that we print for an operator to run. No name or patch can end its quotes or its line.
import type { Kind, ObjectMeta } from '../../kube/objects.js';
import { printable } from '../../runtime/terminal.js';

export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

export interface Step {
  readonly note?: string;
  /** kubectl's arguments. */
  readonly command?: readonly string[];
}

function quoted(word: string): string {
  return /^[\w./=:@-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", `'\\''`)}'`;
}

/** The command repeats the flags that chose the cluster, so that it cannot land on another. */
export function kubectl({ kubeconfig, context }: ClusterFlags, words: readonly string[]): string {
  const cluster = [kubeconfig && `--kubeconfig=${kubeconfig}`, context && `--context=${context}`];
  return ['kubectl', ...cluster.flatMap((flag) => flag || []), ...words].map(quoted).join(' ');
}

/** The words that name an object to kubectl. */
export function target(kind: Kind, { namespace, name = '' }: ObjectMeta = {}): string[] {
  const group = kind.apiVersion.split('/').slice(0, -1);
  return [[kind.plural, ...group].join('.'), name, ...(namespace ? ['-n', namespace] : [])];
}

export function mergePatch(kind: Kind, metadata: ObjectMeta | undefined, patch: object): string[] {
  return ['patch', ...target(kind, metadata), '--type=merge', '-p', JSON.stringify(patch)];
}

export function comment(text: string): string {
  return `# ${printable(text)}`;
}
