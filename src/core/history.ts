// The usage history's part in a term as leader.
import { releaseOf } from '../../policy/claim/lifecycle.js';
import { timelineOf } from '../../policy/history/claim-intervals.js';
import { heldOn } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Recording } from '../../policy/model/interval.js';
import { timeOf } from '../api/views/identity.js';
import { type KubeApi, listAll } from '../kube/api.js';
import type { Ledger } from '../ledger/ledger.js';
import { within } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { Housekeeping } from '../usage/history/housekeeping.js';
import type { HistorySource } from '../usage/history/read.js';
import { Recorder } from '../usage/history/recorder.js';
import { CLAIM_RECORD_KIND } from '../usage/keys.js';
import { WORKLOADS } from '../usage/kinds.js';

const RECORDS_WITHIN_MS = 2000;

export class History {
  /** Undefined while this replica does not lead. */
  term: { recording: Recording; recorder: Recorder; housekeeping: Housekeeping } | undefined;

  constructor(readonly source: HistorySource) {}

  /** Resolves when claims may be written. `wake` has one reconciled, by its key. */
  async lead(
    { cluster, ledger }: { readonly cluster: Cluster; readonly ledger: Ledger },
    api: KubeApi,
    runtime: Runtime,
    wake: (key: string) => void,
  ): Promise<void> {
    const { signal } = runtime;
    const claims = [...cluster.objects.claims.values()];
    const isOlder = claims.some((claim) => heldOn(claim) !== undefined && claim.intervals.length === 0);
    const created = isOlder ? await recordTimes(api, runtime) : undefined;
    signal.throwIfAborted();
    const unseen = new Set(
      claims.flatMap((claim) =>
        claim.attachedTo && releaseOf(cluster, claim)
          ? timelineOf(cluster, claim).intervals.map(({ id }) => id)
          : [],
      ),
    );
    const recorder = new Recorder(api, runtime, cluster, wake);
    const housekeeping = new Housekeeping(
      recorder,
      runtime,
      cluster.settings.historyRetention,
      this.source.database,
    );
    const recording: Recording = {
      isKept: () => recorder.isKept,
      isStored: (interval) => recorder.isStored(interval),
      isOverLimit: (namespace) => recorder.limit.isOver(namespace),
      recordCreatedAt: (uid) => created?.get(uid),
      endedUnseen: ({ id }) => unseen.has(id),
    };
    this.term = { recording, recorder, housekeeping };
    signal.addEventListener('abort', () => {
      if (this.term?.recorder === recorder) this.term = undefined;
    });
    ledger.subscribe((event) => {
      if (event.of === 'claims') recorder.claimChanged(event.previous, event.next);
      else if (event.of === 'pods')
        for (const uid of new Set([event.previous?.uid, event.next?.uid])) {
          if (uid !== undefined) recorder.look(uid, 'pod');
        }
      else if (event.of === 'classes' && event.next && event.next.resource !== event.previous?.resource)
        for (const { uid } of cluster.objects.pods.values()) recorder.look(uid, 'claim');
    }, signal);
    void recorder.run();
    void housekeeping.run();
  }
}

/** By its claim's UID, when each usage record was created. Scheduling does not wait long for this. */
async function recordTimes(api: KubeApi, { clock }: Runtime): Promise<Map<string, number | undefined>> {
  let times = new Map<string, number | undefined>();
  const read = async (): Promise<void> => {
    const records = (await listAll(api, WORKLOADS)).filter(
      ({ status }) => status?.kind === CLAIM_RECORD_KIND,
    );
    times = new Map(
      records.map(({ metadata }) => [
        metadata?.ownerReferences?.[0]?.uid ?? '',
        timeOf(metadata?.creationTimestamp),
      ]),
    );
  };
  await within(
    clock,
    RECORDS_WITHIN_MS,
    read().catch(() => undefined),
  );
  return times;
}
