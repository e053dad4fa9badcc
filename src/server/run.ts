// The one place where the parts of `serve` meet.
import { once } from 'node:events';
import type { Verbs } from '../../policy/model/verbs.js';
import { admissionRouter } from '../admission/router.js';
import { NODES } from '../api/kinds.js';
import type { Pod } from '../api/objects.js';
import { type Core, startCore } from '../core/core.js';
import { insightRoutes } from '../insight/routes.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { connect, type Connection } from '../kube/connect.js';
import { during, soleTerm, type Term } from '../kube/term.js';
import { sleep } from '../runtime/clock.js';
import { createLog } from '../runtime/log.js';
import { version } from '../runtime/package.js';
import { stopper, systemRuntime } from '../runtime/process.js';
import type { Runtime } from '../runtime/runtime.js';
import { reviewReader } from './bodies.js';
import { watchCertificates } from './certificates.js';
import { parseMetricsUrl } from '../usage/monitors/metrics-url.js';
import { Database } from '../usage/history/database.js';
import type { ServeFlags } from './flags.js';
import { type Leadership, seekLeadership } from './election.js';
import { startListeners } from './listeners.js';
import { askMayEvict, followMayEvict } from './permissions.js';

// Well within the 30 s that kubelet gives a pod to stop.
const DRAIN_MS = 10_000;

/** At start-up, a server that is not there or does not know us is most likely a mistake, and ends the run. */
async function checkAccess({ api, server }: Connection): Promise<void> {
  try {
    await api.list(NODES, { limit: 1 });
  } catch (error) {
    if (hasStatus(error, 401)) throw new Error(`${server} refuses our credentials`, { cause: error });
    if (hasStatus(error, 0)) throw error;
  }
}

function whyNotReady(core: Core, termination: AbortSignal): string | undefined {
  if (termination.aborted) return 'stopping';
  return core.ready() ? undefined : `waiting for ${core.waitingFor().join(', ')}`;
}

/** A bind that began after the drain would be cut off halfway. */
function untilTermination(verbs: Verbs<Pod>, termination: AbortSignal): Verbs<Pod> {
  return {
    filter: (pod, nodes) => verbs.filter(pod, nodes),
    prioritize: (pod, nodes) => verbs.prioritize(pod, nodes),
    preempt: (pod, victims) => verbs.preempt(pod, victims),
    bind: (request) =>
      termination.aborted ? Promise.resolve('gpu-ledger is stopping') : verbs.bind(request),
  };
}

/** Loaded only when asked for, so that it costs nothing otherwise. */
async function workloadMonitors(
  flags: ServeFlags,
  api: KubeApi,
  runtime: Runtime,
): Promise<((term: Term) => void) | undefined> {
  if (!flags.workloadMonitors) return undefined;
  const { startWorkloadMonitors } = await import('../usage/monitors/controller.js');
  const bucketMetrics =
    flags.bucketMetricsUrl === undefined ? undefined : parseMetricsUrl(flags.bucketMetricsUrl);
  if (bucketMetrics && 'error' in bucketMetrics)
    throw new Error(`--bucket-metrics-url ${bucketMetrics.error}`);
  return (term) =>
    startWorkloadMonitors(during(term, api), { ...runtime, signal: term.signal }, { bucketMetrics });
}

async function serve(flags: ServeFlags, runtime: Runtime, termination: AbortSignal): Promise<void> {
  const { clock, log, signal } = runtime;
  const terminated = termination.aborted ? Promise.resolve() : once(termination, 'abort');
  const { tlsCertFile: cert, tlsKeyFile: key, clientCa } = flags;
  const certificates = cert && key ? await watchCertificates({ cert, key, clientCa }, runtime) : undefined;
  const connection = await connect(flags, signal);
  const { api, server } = connection;
  const firstReview = checkAccess(connection).then(() => askMayEvict(api, runtime));
  await Promise.race([firstReview, terminated]);
  if (termination.aborted) return;

  const mayEvict = await firstReview;
  const startMonitors = await workloadMonitors(flags, api, runtime);
  const database = flags.historyUrl === undefined ? undefined : new Database(flags.historyUrl, signal);
  const core = startCore(api, runtime, flags, database);
  void followMayEvict(api, runtime, mayEvict, (allowed) => core.setMayEvict(allowed));
  const lead = (term: Term): void => {
    core.lead(term);
    startMonitors?.(term);
  };
  // A term needs lists that began within it. In the same tick as the core, those are the first lists.
  if (!flags.leaderElect) lead(soleTerm(signal));
  const insight = insightRoutes(core, api);
  // The election needs the listeners' addresses, and they need to know who leads.
  let leadership: Leadership | undefined;
  const listeners = await startListeners(
    {
      api,
      certificates,
      verbs: untilTermination(core.verbs, termination),
      leaderUrl: () => leadership?.leaderUrl(),
      decides: () => core.deciding() && !termination.aborted,
      whyNotReady: () => whyNotReady(core, termination),
      views: insight.router,
      forTenants: insight.forTenants,
      onAnswer: insight.observeVerb,
      admission: admissionRouter({ api, log, core, settings: flags, flags, read: reviewReader() }),
    },
    flags,
    runtime,
  );
  log.info('listening', { url: listeners.plain.url, tlsUrl: listeners.tls?.url, server, version, mayEvict });
  if (flags.leaderElect) leadership = seekLeadership(connection, runtime, flags, listeners, lead);

  await terminated;
  log.info('stopping');
  await Promise.race([core.drain(), sleep(clock, DRAIN_MS, signal)]);
  await leadership?.resign();
  await listeners.close();
}

/** Serves until `termination` aborts, then finishes the binds under way and hands over. */
export async function run(flags: ServeFlags, termination: AbortSignal): Promise<void> {
  const life = stopper();
  try {
    await serve(flags, systemRuntime(createLog(flags.logLevel), life.signal), termination);
  } finally {
    life.abort();
  }
}
