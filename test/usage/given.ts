import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { refOf } from '../../src/kube/objects.js';
import { claim } from '../../src/sandbox/builders.js';
import { type BilledClaim, startClaimRecords } from '../../src/usage/claim-records.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { ApiServer } from '../support/api/server.js';
import { VirtualClock } from '../support/clock.js';
import { virtualRuntime } from '../support/runtime.js';

/** The claims' records on the in-memory API, with the test in the part of the claim controller. */
export function givenClaimRecords(usageMonitor?: string) {
  const clock = new VirtualClock();
  const server = new ApiServer(clock);
  const api = server.client('us');
  const claims = new Map<string, BilledClaim>();
  const begin = () => {
    const runtime = virtualRuntime(clock);
    const records = startClaimRecords(api, runtime, { usageMonitor, claim: (key) => claims.get(key) });
    for (const key of claims.keys()) records.enqueue(key);
    return { runtime, records };
  };
  let term: ReturnType<typeof begin> | undefined;
  const keyOf = (name: string) => (name.includes('/') ? name : `default/${name}`);

  return {
    clock,
    server,
    api,
    /** Starts a term, ending any that is under way. */
    start(): Promise<void> {
      term?.runtime.stop();
      term = begin();
      return clock.advance();
    },
    stop() {
      term?.runtime.stop();
      term = undefined;
    },
    /** Creates or changes a claim, which holds unless told otherwise. */
    set(name: string, fields: Partial<BilledClaim> = {}): Promise<void> {
      const key = keyOf(name);
      const ref = refOf(key) as { namespace: string; name: string };
      const { metadata } = server.find(GPU_CLAIMS, key) ?? server.create(GPU_CLAIMS, claim(ref.name, 2, ref));
      const defaults = { className: 'l40s', count: 2, holds: true, heldSince: clock.now(), deleting: false };
      claims.set(key, { ...ref, uid: metadata!.uid!, ...defaults, ...claims.get(key), ...fields });
      term?.records.enqueue(key);
      return clock.advance();
    },
    remove(name: string): Promise<void> {
      server.delete(GPU_CLAIMS, keyOf(name));
      claims.delete(keyOf(name));
      term?.records.enqueue(keyOf(name));
      return clock.advance();
    },
    claim: (name: string) => claims.get(keyOf(name))!,
    release: (name: string) => term!.records.release(claims.get(keyOf(name))!),
    record: (name: string) => server.find(WORKLOADS, keyOf(name)),
    /** What has happened to Workloads so far, such as `ADDED default/gpu-a`. */
    history: () =>
      server.writes.filter(({ kind }) => kind === WORKLOADS).map(({ type, key }) => `${type} ${key}`),
    writes: () => api.requests.filter(({ isWrite }) => isWrite),
    logged: (level: string) => term!.runtime.logged.filter((line) => line.level === level),
  };
}
