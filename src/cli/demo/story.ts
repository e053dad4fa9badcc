import { ANNOTATION, LABEL, quotaKey } from '../../api/keys.js';
import { GPU_CLAIMS, NODES, VMS } from '../../api/kinds.js';
import type { Condition } from '../../api/objects.js';
import type { KubeApi } from '../../kube/api.js';
import type { KubeObject } from '../../kube/objects.js';
import { systemClock, timestamp } from '../../runtime/clock.js';
import { claim, DEFAULT_CLASS, gpuClass, namespace, node, pod, quota, vm } from '../../sandbox/builders.js';
import { createAll } from '../../sandbox/create.js';
import { named, type Snapshot } from './snapshot.js';

export interface Step {
  readonly action: string;
  act(api: KubeApi): Promise<unknown>;
  /** Told only once `happened` holds. */
  readonly outcome: string;
  happened(now: Snapshot, before: Snapshot): boolean;
  /** Words taken from the cluster, and whose they are. */
  quote?(now: Snapshot): readonly [speaker: string, words: string | undefined];
}

const acme = { namespace: 'acme' };
const trainer = { ...acme, name: 'trainer' };

const serve = { ...acme, name: 'serve' };
/** Long enough to read one step. */
const TERM_MS = 6000;

export const SETTING: readonly KubeObject[] = [
  gpuClass(DEFAULT_CLASS, {
    memory: '48Gi',
    booking: { maxAdvance: '720h', turnaround: '1s' },
    lending: { afterIdle: '1s' },
  }),
  node('gpu-1', 8),
  node('gpu-2', 4),
  node('gpu-3', 4),
  namespace('acme'),
  namespace('lab'),
  namespace('batch', { [LABEL.mayBorrow]: 'true' }),
  quota('acme', { [quotaKey(DEFAULT_CLASS)]: '8' }),
];

function stands({ claims }: Snapshot, name: string, phase: string, nodeName: string): boolean {
  const status = named(claims, name)?.status;
  return status?.phase === phase && status.nodeName === nodeName;
}

function recordOf({ records }: Snapshot, claimName: string): string | undefined {
  return named(records, `gpu-${claimName}`)?.metadata?.uid;
}

function trainerRuns(now: Snapshot): boolean {
  const status = named(now.vmis, 'trainer')?.status;
  return (
    status?.phase === 'Running' && status.nodeName === 'gpu-1' && stands(now, 'train', 'Attached', 'gpu-1')
  );
}

/** The history counts whole seconds, so a shorter loan would not be on the bill. */
function sweepHasRun({ pods }: Snapshot): boolean {
  const status = named(pods, 'sweep')?.status;
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  return (
    status?.phase === 'Running' && systemClock.now() >= Date.parse(scheduled?.lastTransitionTime ?? '') + 1000
  );
}

function renderRefusal({ pods }: Snapshot): string | undefined {
  const refusal = named(pods, 'render')?.status?.conditions?.find(({ reason }) => reason === 'Unschedulable');
  // What follows is the scheduler's report on preemption, which has no part in this story.
  return refusal?.message?.replace(/ (no new claims to deallocate|preemption:).*/, '');
}

function serveWait({ claims }: Snapshot): Condition | undefined {
  return named(claims, 'serve')?.status?.conditions?.find(({ type }) => type === 'Waiting');
}

function bookingOf({ claims }: Snapshot): Condition | undefined {
  return named(claims, 'tune')?.status?.conditions?.find(({ type }) => type === 'Booked');
}

export const STORY: readonly Step[] = [
  {
    action: 'The tenant acme orders eight GPUs.',
    act: (api) => createAll(api, claim('train', 8, acme)),
    outcome: 'They are held, and billed, before anything runs on them.',
    happened: (now) => stands(now, 'train', 'Bound', 'gpu-1') && recordOf(now, 'train') !== undefined,
  },
  {
    action: 'acme starts a VM that names the claim.',
    act: (api) => createAll(api, vm('trainer', { ...acme, gpus: 8, claims: ['train'] })),
    outcome: 'kube-scheduler asks gpu-ledger, and puts it on those GPUs.',
    happened: trainerRuns,
  },
  {
    action: 'acme stops the VM for the night.',
    act: (api) => api.patch(VMS, trainer, { spec: { runStrategy: 'Halted' } }),
    outcome: 'Its pod is gone, so Kubernetes counts eight free GPUs. They stay held.',
    happened: (now) => now.pods.length === 0 && stands(now, 'train', 'Bound', 'gpu-1'),
  },
  {
    action: "Another tenant's pod asks for eight GPUs, with no claim.",
    act: (api) => createAll(api, pod('render', { namespace: 'lab', gpus: 8 })),
    outcome: 'Without gpu-ledger it would take gpu-1. It waits, and is told why.',
    happened: (now) => renderRefusal(now) !== undefined,
    quote: (now) => ['kube-scheduler', renderRefusal(now)],
  },
  {
    action: 'A batch pod that may be interrupted asks to borrow eight GPUs.',
    act: (api) =>
      createAll(
        api,
        pod('sweep', { namespace: 'batch', gpus: 8, annotations: { [ANNOTATION.borrow]: 'true' } }),
      ),
    outcome: "It is lent acme's idle GPUs. acme still holds them.",
    happened: (now) => sweepHasRun(now) && stands(now, 'train', 'Bound', 'gpu-1'),
  },
  {
    action: 'In the morning acme starts the VM again.',
    act: (api) => api.patch(VMS, trainer, { spec: { runStrategy: 'Always' } }),
    outcome: 'The borrower is evicted, and the VM has its GPUs. The other pod waits on.',
    happened: (now) =>
      trainerRuns(now) && !named(now.pods, 'sweep') && !named(now.pods, 'render')?.spec?.nodeName,
  },
  {
    action: 'acme orders two more GPUs.',
    act: (api) => createAll(api, claim('serve', 2, acme)),
    outcome: 'There is room, but its budget is eight. The order waits and is not billed.',
    happened: (now) => serveWait(now)?.reason === 'Budget' && recordOf(now, 'serve') === undefined,
    quote: (now) => ['the claim', serveWait(now)?.message],
  },
  {
    action: 'acme deletes the VM and its claim.',
    async act(api: KubeApi): Promise<void> {
      await api.delete(VMS, trainer);
      await api.delete(GPU_CLAIMS, { ...acme, name: 'train' });
    },
    outcome: 'The bill ends, the waiting pod starts, and the waiting order is held.',
    happened: (now) =>
      named(now.pods, 'render')?.status?.phase === 'Running' &&
      recordOf(now, 'train') === undefined &&
      stands(now, 'serve', 'Bound', 'gpu-2') &&
      recordOf(now, 'serve') !== undefined,
  },
  {
    action: 'An operator drains gpu-2.',
    act: (api) => api.patch(NODES, { name: 'gpu-2' }, { spec: { unschedulable: true } }),
    outcome: 'The idle hold moves to gpu-3, on the same usage record.',
    happened: (now, before) =>
      stands(now, 'serve', 'Bound', 'gpu-3') && recordOf(now, 'serve') === recordOf(before, 'serve'),
  },
  {
    action: 'acme edits that claim from two GPUs to four.',
    act: (api) => api.patch(GPU_CLAIMS, serve, { spec: { count: 4 } }),
    outcome: 'It grows in place, and a new usage record bills four.',
    happened: (now, before) =>
      named(now.claims, 'serve')?.status?.allocation?.count === 4 &&
      ![undefined, recordOf(before, 'serve')].includes(recordOf(now, 'serve')),
  },
  {
    action: 'acme sets an end, and lab books four GPUs for two weeks from then.',
    async act(api: KubeApi): Promise<void> {
      const end = systemClock.now() + TERM_MS;
      await api.patch(GPU_CLAIMS, serve, { spec: { endsAt: timestamp(end) } });
      const term = { startsAt: timestamp(end + 1000), duration: '336h' };
      await createAll(api, claim('tune', 4, { namespace: 'lab', ...term }));
    },
    outcome: 'No node has room now, but gpu-3 will. The booking is confirmed.',
    happened: (now) => bookingOf(now)?.status === 'True',
  },
  {
    action: 'The time comes.',
    act: () => Promise.resolve(),
    outcome: "acme's claim expires, and lab's starts on the same GPUs.",
    happened: (now) =>
      named(now.claims, 'serve')?.status?.phase === 'Expired' &&
      recordOf(now, 'serve') === undefined &&
      stands(now, 'tune', 'Bound', 'gpu-3') &&
      recordOf(now, 'tune') !== undefined,
  },
];
