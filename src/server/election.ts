import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Connection } from '../kube/connect.js';
import { elect } from '../kube/lease.js';
import type { Term } from '../kube/term.js';
import type { Runtime } from '../runtime/runtime.js';
import { advertisesTls, type ServeFlags } from './flags.js';
import type { Listeners } from './listeners.js';

export interface Leadership {
  /** The leader's URL, when that is another replica. */
  leaderUrl(): string | undefined;
  /** Ends our term, if we have one, and lets another replica take over at once. */
  resign(): Promise<void>;
}

/** Stands for the Lease, and calls `onTerm` each time this replica wins it. */
export function seekLeadership(
  { api, namespace }: Connection,
  runtime: Runtime,
  flags: ServeFlags,
  { plain, tls }: Listeners,
  onTerm: (term: Term) => void,
): Leadership {
  const address = flags.advertiseUrl ?? (advertisesTls(flags) && tls ? tls : plain).url;
  const { leaseDuration } = flags;
  const election = elect(
    api,
    runtime,
    {
      namespace: flags.leaderElectNamespace ?? namespace,
      name: flags.leaderElectName,
      // A restarted container keeps its host name, but must not take its predecessor's term for its own.
      identity: `${hostname()}_${randomUUID()}`,
      address,
      // The proportions of Kubernetes' own controllers: 15 s, 10 s and 2 s.
      leaseDuration,
      renewDeadline: (leaseDuration * 2) / 3,
      retryPeriod: (leaseDuration * 2) / 15,
    },
    onTerm,
  );
  return {
    leaderUrl() {
      const leader = election.leader()?.address;
      return leader && leader !== address ? leader : undefined;
    },
    resign: () => election.release(),
  };
}
