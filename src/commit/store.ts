import type { Identity } from '../../policy/model/objects.js';
import { ApiError, type KubeApi, unlessMissing } from '../kube/api.js';
import { keyOf, type Kind, type KubeObject } from '../kube/objects.js';
import type { Ledger } from '../ledger/ledger.js';

export type Table = 'claims' | 'groups' | 'pods' | 'vmis' | 'classes' | 'nodes' | 'quotas';

/** An object as we last saw it. */
export type Target = Pick<Identity, 'name' | 'uid' | 'version'> & { readonly namespace?: string };

type Watches = Readonly<
  Record<Table, { readonly kind: Kind; readonly informer: { observe(object: KubeObject): void } }>
>;

export const DROPPED = 'the API server dropped the change; is the CRD as new as gpu-ledger?';

/** The API server, with each answer put into the ledger ahead of its watch. */
export class Store {
  constructor(
    readonly api: KubeApi,
    private readonly ledger: Ledger,
    private readonly watches: Watches,
    /** A value that it has not given before. */
    readonly stamp: () => string,
  ) {}

  kindOf(table: Table): Kind {
    return this.watches[table].kind;
  }

  async read(table: Table, object: Pick<Target, 'namespace' | 'name'>): Promise<KubeObject | undefined> {
    const found = await unlessMissing(this.api.get(this.kindOf(table), refOf(object)));
    if (found) this.watches[table].informer.observe(found);
    return found;
  }

  async create(table: Table, object: KubeObject): Promise<void> {
    this.watches[table].informer.observe(await this.api.create(this.kindOf(table), object));
  }

  /** A merge patch, of the status if it has one. `guard` is what the object must still have. */
  async patch(
    table: Table,
    object: Target,
    patch: { metadata?: object; spec?: object; status?: object },
    guard: 'version' | 'uid',
  ): Promise<void> {
    const condition = guard === 'uid' ? { uid: object.uid } : { resourceVersion: object.version };
    const body = { ...patch, metadata: { ...patch.metadata, ...condition } };
    const status = 'status' in patch ? 'status' : undefined;
    const result = await this.api.patch(this.kindOf(table), refOf(object), body, status);
    if (status && result.metadata?.resourceVersion === object.version)
      throw new ApiError(422, 'Invalid', DROPPED);
    this.watches[table].informer.observe(result);
  }

  delete(table: Table, object: Target): Promise<void> {
    const preconditions = { uid: object.uid, resourceVersion: object.version };
    return this.api.delete(this.kindOf(table), refOf(object), { preconditions });
  }

  /** The ledger's view of the same object, if it still has one. */
  current(table: Table, object: Target): Target | undefined {
    const now = this.ledger.objects[table].get(keyOf(object));
    return now?.uid === object.uid ? now : undefined;
  }

  isSuperseded(table: Table, object: Target): boolean {
    return this.current(table, object)?.version !== object.version;
  }
}

function refOf({ namespace, name }: Pick<Target, 'namespace' | 'name'>): Parameters<KubeApi['get']>[1] {
  return { namespace: namespace || undefined, name };
}
