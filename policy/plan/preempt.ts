import { type Cluster, podByUid } from '../model/cluster.js';
import type { Request } from '../model/request.js';
import { freeing } from '../model/what-if.js';
import { schedule } from './schedule.js';

/** The UIDs of the pods to evict, by node. */
export type Victims = ReadonlyMap<string, readonly string[]>;

/**
 * The nodes on which evicting the victims would let the request pass. Units that a claim covers are not
 * charged to their pod, so evicting it frees nothing.
 */
export function helpfulEvictions(cluster: Cluster, request: Request, victims: Victims): Victims {
  const helps = ([node, uids]: readonly [string, readonly string[]]): boolean => {
    const there = [...new Set(uids)].filter((uid) => podByUid(cluster, uid)?.node === node);
    const after = cluster.with(freeing(there.flatMap((uid) => cluster.chargesOf(uid))));
    return schedule(after, { ...request, feasible: [node], makeRoom: undefined }).plan !== undefined;
  };
  return new Map([...victims].filter(helps));
}
