import type { Change } from '../checker/checker.js';
import type { Replica } from '../support/world.js';

type Seen = Pick<Change, 'horizon' | 'turn'>;

/**
 * What gpu-ledger had been told when it decided on the write that is now landing: what its watches had
 * delivered when it made the reservation for that object or, with none, when it first sent that request.
 * An eviction begins earlier, with a read of the pod. Only that moment is taken from the ledger, never a count.
 */
export class Knowledge {
  #landing: Seen | undefined;

  /** Undefined if the write is someone else's. */
  of(author: string): Seen | undefined {
    return author.startsWith('gpu-ledger') ? this.#landing : undefined;
  }

  follow({ api, core: { ledger } }: Replica): void {
    const reservedAt = new WeakMap<object, Seen>();
    const firstSent = new Map<string, Seen>();
    const podReadAt = new Map<string, Seen>();
    let turn = 0;
    const seenNow = (): Seen => {
      const versions = new Map(api.seen());
      return { horizon: (kind) => versions.get(kind) ?? 0, turn: ++turn };
    };
    const firm = () => [...ledger.reservations.values()].filter(({ assumed }) => !assumed);
    const noteReservations = () => {
      for (const reservation of firm()) {
        if (!reservedAt.has(reservation)) reservedAt.set(reservation, seenNow());
      }
    };
    ledger.subscribe(noteReservations);

    api.onSend = ({ verb, isWrite, kind, namespace, name, body }) => {
      noteReservations();
      const key = `${namespace}/${name}`;
      if (verb === 'get' && kind.kind === 'Pod') podReadAt.set(key, seenNow());
      if (!isWrite || kind.kind === 'Event') return undefined;
      const reservation = firm().find(({ claims, pod, cause }) =>
        kind.kind === 'GPUClaimGroup'
          ? cause !== 'resume' && claims.some((claim) => claim.startsWith(`${key}-`))
          : kind.kind === 'Pod'
            ? pod?.key === key
            : kind.kind === 'GPUClaim' && claims.includes(key),
      );
      const isConditional = (body?.metadata ?? body?.preconditions)?.resourceVersion !== undefined;
      const identity = isConditional ? JSON.stringify([verb, key, body]) : '';
      const isMark = body?.status?.conditions?.some(({ type }) => type === 'DisruptionTarget');
      const decided = isMark ? podReadAt.get(key) : reservation && reservedAt.get(reservation);
      const seen = firstSent.get(identity) ?? decided ?? seenNow();
      if (isConditional) firstSent.set(identity, seen);
      return () => (this.#landing = seen);
    };
  }
}
