// One term as the writer, and the one place where the parts of the engine meet: fence the predecessor,
// finish its moves, and decide.
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Reservation } from '../../policy/model/request.js';
import { ON } from '../../policy/model/wait.js';
import { AssumedReservations } from '../commit/assumed.js';
import type { Backoffs } from '../commit/backoffs.js';
import { Changes } from '../commit/changes.js';
import { type Context, inBackground } from '../commit/context.js';
import { Executor } from '../commit/executor.js';
import { Fence } from '../commit/fence.js';
import type { Journal } from '../commit/journal.js';
import { Locks } from '../commit/locks.js';
import { Store } from '../commit/store.js';
import { Writer } from '../commit/writer.js';
import { fillInAllocations } from '../controllers/allocations.js';
import { recordClaimEvents } from '../controllers/claim-events.js';
import { resumeMove } from '../controllers/claims.js';
import { CLASS_STATUS_MS } from '../controllers/classes.js';
import type { Controllers } from '../controllers/context.js';
import { allKeys, enqueueAfterBackoff } from '../controllers/enqueue.js';
import { handleEvent } from '../controllers/event-handlers.js';
import { recordGroupEvents } from '../controllers/group-events.js';
import { showQueuePositions } from '../controllers/queue-positions.js';
import { Recalls } from '../controllers/recalls.js';
import { reconcilerOf } from '../controllers/reconciler.js';
import { Resync } from '../controllers/resync.js';
import type { KubeApi } from '../kube/api.js';
import { EventRecorder } from '../kube/events.js';
import type { Ledger } from '../ledger/ledger.js';
import { KEY } from '../queue/keys.js';
import { SchedulingQueue } from '../queue/queue.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { inSlices } from '../runtime/slices.js';
import { Activations } from '../scheduler/activations.js';
import { Reclaims } from '../scheduler/reclaims.js';
import { leaderVerbs, type LeaderVerbs } from '../scheduler/verbs.js';
import type { History } from './history.js';
import { startRecords } from './records.js';
import type { Watches } from './watches.js';

/** After this, what is not fenced yet stays withheld, and a move keeps both its nodes, while the rest is decided. */
const HEAD_START_MS = 1000;

export interface Leader {
  readonly verbs: LeaderVerbs;
  readonly resync: Resync;
  /** Stops and resumes deciding, as our watches break and recover. */
  setTrusted(trusted: boolean): void;
  /** What the API server lets us do has changed. */
  onPermissions(): void;
  /** Whether it will end this reservation. */
  owns(reservation: Reservation): boolean;
}

/** What outlasts a term. */
export interface Replica extends Pick<Controllers, 'rejections'> {
  readonly cluster: Cluster;
  readonly ledger: Ledger;
  readonly watches: Watches;
  readonly journal: Journal;
  readonly backoffs: Backoffs;
  readonly history: History;
  readonly onMissedEvent: () => void;
  /** False until the API server has said whether we may evict. */
  readonly knowsPermissions: () => boolean;
}

/**
 * `api` writes only during the term, and the runtime's signal aborts at its end, which makes this reject.
 * The ledger must have been filled by lists that began in the term.
 */
export async function startLeader(replica: Replica, api: KubeApi, runtime: Runtime): Promise<Leader> {
  const { cluster, ledger, rejections } = replica;
  const { signal, log } = runtime;
  const queue = new SchedulingQueue(runtime);
  const context = contextOf(replica, api, runtime, queue);
  const executor = new Executor(context, queue);
  const fence = new Fence(context);
  await fence.begin();
  await replica.history.lead(replica, api, runtime, (key) => queue.add(KEY.claim(key)));
  await finishEarlierTerm(context, fence, executor);
  signal.throwIfAborted();

  const activations = new Activations(cluster, runtime);
  const reclaims = new Reclaims(cluster, (node) => queue.add(KEY.node(node)));
  let classesAreDue = false;
  const addClasses = (): void => {
    classesAreDue = false;
    for (const { name } of cluster.objects.classes.values()) queue.add(KEY.class(name));
  };
  const controllers: Controllers = {
    cluster,
    accounts: ledger.accounts,
    queue,
    assumed: context.assumed,
    activations,
    rejections,
    warned: new Map(),
    reclaims,
    recalls: new Recalls(cluster),
    notAdmitted: new LRUCache({ max: 4096 }),
    releaseRecord: startRecords(context),
    isSettling: () =>
      !fence.done.aborted || ledger.withholders().next().done !== true || !replica.knowsPermissions(),
    enqueueClasses() {
      if (classesAreDue) return;
      classesAreDue = true;
      void sleep(runtime.clock, CLASS_STATUS_MS, signal).then(addClasses);
    },
  };
  const logOutage = (): void =>
    ledger.outage.isMassFailure
      ? log.error(
          'more than a third of the GPU nodes are NotReady or have stopped serving; no claim is moved or marked Lost until that ends',
        )
      : log.info('the mass failure of GPU nodes has ended');
  if (ledger.outage.isMassFailure) logOutage();
  context.backoffs.onEnd = (uid) => enqueueAfterBackoff(controllers, uid);
  recordClaimEvents(context);
  recordGroupEvents(context);
  const verbs = leaderVerbs(context, queue, activations, reclaims);
  ledger.subscribe((event) => event.of === 'outage' && logOutage(), signal);
  ledger.subscribe((event) => handleEvent(controllers, event), signal);
  reclaims.resume();
  await inSlices(runtime, allKeys(controllers), (key) => queue.add(key));
  signal.throwIfAborted();
  addClasses();

  const resync = new Resync(controllers, executor, runtime, replica.onMissedEvent);
  const reconciler = resync.watching(reconcilerOf(controllers, executor));
  inBackground(context, fillInAllocations(context));
  inBackground(context, showQueuePositions(context));
  return {
    verbs,
    resync,
    setTrusted(trusted) {
      queue.notify(ON.tenants);
      controllers.enqueueClasses();
      if (trusted) queue.start(reconciler);
      else queue.pause();
    },
    onPermissions() {
      queue.notify(ON.permissions);
      controllers.enqueueClasses();
    },
    owns: (reservation) => context.committing.has(reservation) || context.assumed.has(reservation),
  };
}

/** It is safe to decide without this, but a wait for units that are withheld for a moment would be written down. */
async function finishEarlierTerm(context: Context, fence: Fence, executor: Executor): Promise<void> {
  const { cluster, changes, runtime } = context;
  const { claims } = cluster.objects;
  const deadline = runtime.clock.monotonic() + HEAD_START_MS;
  const left = (): number => deadline - runtime.clock.monotonic();
  await sleep(runtime.clock, left(), fence.done);
  const carriers = [...claims.values()].filter(({ move }) => move);
  const moves: Promise<void>[] = [];
  await inSlices(runtime, carriers, ({ key }) => {
    const claim = claims.get(key);
    if (!claim) return;
    executor.execute(KEY.claim(key), resumeMove(cluster, claim));
    moves.push(changes.until(claim.uid, () => !claims.get(key)?.move, left()));
  });
  await Promise.all(moves);
}

function contextOf(replica: Replica, api: KubeApi, runtime: Runtime, queue: SchedulingQueue): Context {
  const { cluster, ledger, watches, journal, backoffs } = replica;
  const stamp = (): string => `${runtime.clock.now()}-${Math.floor(runtime.random() * 2 ** 32).toString(36)}`;
  const store = new Store(api, ledger, watches, stamp);
  const parts = {
    store,
    runtime,
    backoffs,
    events: new EventRecorder(api, runtime),
    changes: new Changes(ledger, runtime),
  };
  backoffs.clear();
  return {
    ...parts,
    cluster,
    ledger,
    journal,
    writer: new Writer(parts),
    locks: new Locks((uid) => queue.notify(ON.unlocked(uid))),
    assumed: new AssumedReservations(ledger, runtime),
    committing: new Set(),
  };
}
