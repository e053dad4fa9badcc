// The metrics that are read off the ledger at each scrape.
import { Counter, Gauge, type Registry } from 'prom-client';
import type { Claim } from '../../../policy/model/claim.js';
import { WAIT_REASONS } from '../../../policy/model/wait.js';
import { unstartableOf } from '../../api/claim-status.js';
import type { Core } from '../../core/core.js';
import { allOf } from '../../core/watches.js';
import { type ClassRow, UNIT_STATES } from '../report.js';
import { overdueBorrowers } from '../rows/borrowers.js';
import { classRows } from '../rows/classes.js';
import { flagsOf } from '../rows/nodes.js';
import { type Waiter, waiters } from '../rows/waits.js';
import { kept, step, type Steps } from '../steps.js';
import { GpuSeconds, type Meter } from './gpu-seconds.js';
import { earmarkAges, earmarkedUnits, groupsByPhase, reserveAfterSeconds, type Sample } from './queue.js';

interface State {
  readonly classes: readonly ClassRow[];
  readonly overbooked: number;
  readonly overdue: number;
  readonly waiting: readonly Waiter[];
  readonly claims: readonly Claim[];
  readonly meters: readonly Readonly<Meter>[];
}

const PHASES = ['Pending', 'Booked', 'Bound', 'Attached', 'Lost', 'Expired'];

/** These have a series for every class. A fault of the node, such as `Cordoned`, has one only while it lasts. */
const UNSTARTABLE_REASONS = ['HostResources', 'NodeAffinity', 'Split'];

/** Samples with the same labels are added up. */
function unstartable(classes: readonly { name: string }[], claims: readonly Claim[]): Sample[] {
  return [
    ...classes.flatMap(({ name }) => UNSTARTABLE_REASONS.map((reason): Sample => [[name, reason], 0])),
    ...claims.flatMap((claim): Sample[] => {
      const cause = unstartableOf(claim);
      return cause ? [[[claim.className, cause.reason], 1]] : [];
    }),
  ];
}

/** That may take days, and is no fault. */
function waitsForLoan({ borrows, reason }: Waiter): boolean {
  return borrows === true && (reason === 'Capacity' || reason === 'HostResources');
}

/** Returns what must be run before each scrape. */
export function registerState(registry: Registry, core: Core): () => Steps<void> {
  const { ledger, cluster, watches, audit } = core;
  const gpuSeconds = new GpuSeconds(core);
  function* read(): Steps<State> {
    const isOverbooked = (name: string): boolean =>
      flagsOf(ledger, name, cluster.now()).includes('Overbooked');
    return {
      classes: yield* classRows(cluster, [...ledger.objects.classes.values()]),
      overbooked: (yield* kept(ledger.accounts.nodeNames(), isOverbooked)).length,
      overdue: (yield* overdueBorrowers(cluster)).length,
      waiting: yield* waiters(cluster),
      claims: [...ledger.objects.claims.values()],
      meters: gpuSeconds.read(),
    };
  }

  const updates: ((state: State) => void)[] = [];
  const add = (
    name: string,
    help: string,
    labelNames: string[],
    samplesOf: (state: State) => Sample[],
  ): void => {
    const options = { name: `gpu_ledger_${name}`, help, labelNames, registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    updates.push((state) => {
      metric.reset();
      for (const [labels, value] of samplesOf(state)) metric.labels(...labels).inc(value);
    });
  };
  const single = (name: string, help: string, value: () => number | boolean): void =>
    add(name, help, [], () => [[[], Number(value())]]);

  single('leader', '1 on the replica that decides.', () => core.leading());
  single('ready', '1 once every kind has been read.', () => core.ready());
  single(
    'mass_failure',
    '1 while so many GPU nodes are NotReady or have stopped offering their GPUs that no hold moves.',
    () => ledger.outage.isMassFailure,
  );
  single('drift_total', 'Differences between the ledger and a recount.', () => audit.totalDrift);
  single(
    'missed_events_total',
    'Work that the resync found, and no event had brought up.',
    () => audit.missedEvents,
  );
  single('recounts_total', 'Completed recounts of the ledger.', () => audit.runs);
  add('overbooked_nodes', 'Nodes with more GPUs given out than they have.', [], ({ overbooked }) => [
    [[], overbooked],
  ]);
  single('failed_cards', 'Cards that the node agents call unhealthy.', () => {
    const cards = [...ledger.objects.inventories.values()].flatMap(({ devices }) => devices);
    return cards.filter(({ healthy }) => healthy === false).length;
  });
  add('watch_staleness_seconds', 'How long the watch of a kind has been broken.', ['kind'], () =>
    allOf(watches).map(({ kind, informer }) => [
      [kind.kind],
      (cluster.now() - (informer.brokenSince ?? cluster.now())) / 1000,
    ]),
  );
  add('units', 'GPUs by class and state.', ['class', 'state'], ({ classes }) =>
    classes.flatMap(({ name, units }) =>
      UNIT_STATES.map((state): Sample => [[name, state === 'inUse' ? 'in_use' : state], units[state]]),
    ),
  );
  add(
    'booked_units',
    'GPUs of Booked claims, also those that others hold until then.',
    ['class'],
    ({ classes, claims }) => [
      ...classes.map(({ name }): Sample => [[name], 0]),
      ...claims.flatMap(({ phase, className, count }): Sample[] =>
        phase === 'Booked' ? [[[className], count]] : [],
      ),
    ],
  );
  add(
    'borrowed_units',
    'GPUs that borrowers use. Each is in a state of gpu_ledger_units too.',
    ['class'],
    ({ classes }) => classes.map(({ name, borrowed = 0 }) => [[name], borrowed]),
  );
  add('overdue_borrowers', 'Borrowers that have outstayed their grace.', [], ({ overdue }) => [
    [[], overdue],
  ]);
  add('largest_order_units', 'The largest order that fits on one node.', ['class'], ({ classes }) =>
    classes.map(({ name, largestOrder }) => [[name], largestOrder]),
  );
  add('claims', 'Claims by phase.', ['phase'], ({ claims }) =>
    PHASES.map((phase) => [[phase], claims.filter((claim) => claim.phase === phase).length]),
  );
  add(
    'unstartable_claims',
    'Idle claims whose owner could not start.',
    ['class', 'reason'],
    ({ classes, claims }) => unstartable(classes, claims),
  );
  add('groups', 'Groups by phase.', ['phase'], () => groupsByPhase(cluster));
  add('earmarked_units', 'GPUs that earmarks and spares are for, free yet or not.', ['class'], () =>
    earmarkedUnits(cluster),
  );
  add('earmark_age_seconds', "The age of a class's earmark; 0 with none.", ['class'], () =>
    earmarkAges(cluster),
  );
  add('reserve_after_seconds', "A class's reserveAfter; +Inf if unset.", ['class'], () =>
    reserveAfterSeconds(cluster),
  );
  add('waiting', 'Consumers, claims, groups and raw pods that wait, by reason.', ['reason'], ({ waiting }) =>
    WAIT_REASONS.map((reason) => [[reason], waiting.filter((waiter) => waiter.reason === reason).length]),
  );
  add('longest_wait_seconds', 'The age of the oldest wait, by reason.', ['reason'], ({ waiting }) =>
    WAIT_REASONS.map((reason) => {
      const since =
        waiting.find((waiter) => waiter.reason === reason && !waitsForLoan(waiter))?.since ?? cluster.now();
      return [[reason], Math.max(0, cluster.now() - since) / 1000];
    }),
  );
  add('held_gpu_seconds_total', 'GPU-seconds held by claims.', ['namespace', 'class'], ({ meters }) =>
    meters.map(({ namespace, className, heldSeconds }) => [[namespace, className], heldSeconds]),
  );
  add('idle_gpu_seconds_total', 'GPU-seconds held with no consumer.', ['namespace', 'class'], ({ meters }) =>
    meters.map(({ namespace, className, idleSeconds }) => [[namespace, className], idleSeconds]),
  );
  add('borrowed_gpu_seconds_total', 'GPU-seconds borrowed by pods.', ['namespace', 'class'], ({ meters }) =>
    meters
      .filter(({ borrowed, borrowedSeconds }) => borrowed + borrowedSeconds > 0)
      .map(({ namespace, className, borrowedSeconds }) => [[namespace, className], borrowedSeconds]),
  );

  return function* () {
    const state = yield* read();
    for (const update of updates) yield* step(() => update(state));
  };
}
