/** How `serve` decides. Times are in milliseconds. */
export interface Settings {
  /** `observe` refuses, reroutes and deletes nothing, and reports what it would have refused. */
  readonly mode: 'enforce' | 'observe';
  /** The resources that kube-scheduler asks us about; undefined when we were not told. */
  readonly managedResources: readonly string[] | undefined;
  /** The total of a namespace with no budget above it; undefined for no limit. */
  readonly defaultBudget: number | undefined;
  /** Whether a class that no budget covers is refused, rather than unlimited. */
  readonly strictBudgets: boolean;
  /** Whether a pod may have GPUs that no claim covers; in `rawGpuNamespaces` it always may. */
  readonly rawGpus: 'allowed' | 'forbidden';
  readonly rawGpuNamespaces?: readonly string[];
  readonly lostGrace: number;
  readonly attachmentGrace: number;
  readonly refusalGrace: number;
  /** Whether idle holds move to make room. */
  readonly compaction: boolean;
  /** Whether filter passes only the best node for a pod with no preferences of its own. */
  readonly narrowFilter: boolean;
  /** Whether nodes with holds are kept from the cluster autoscaler and Karpenter. */
  readonly guardScaleDown: boolean;
  /** Whether a node is tainted while a consumer takes its share back. */
  readonly evictions: boolean;
  /** How long a watch may be broken before we stop deciding. */
  readonly staleAfter: number;
  /** The WorkloadMonitor that usage records are labelled with, if any. */
  readonly usageMonitor: string | undefined;
  /** How long an interval is kept after its end; 0 for ever. */
  readonly historyRetention: number;
  /** How many intervals a namespace may make in a day before they are merged. */
  readonly historyDailyLimit: number;
}

export const DEFAULT_SETTINGS: Settings = {
  mode: 'enforce',
  managedResources: undefined,
  defaultBudget: undefined,
  strictBudgets: false,
  rawGpus: 'allowed',
  lostGrace: 300_000,
  attachmentGrace: 120_000,
  refusalGrace: 30_000,
  compaction: true,
  narrowFilter: true,
  guardScaleDown: false,
  evictions: false,
  staleAfter: 60_000,
  usageMonitor: undefined,
  historyRetention: 400 * 86_400_000,
  historyDailyLimit: 2000,
};
