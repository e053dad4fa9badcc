import type { Json } from '../support/api/json.js';

/**
 * For each kind, the version up to which the author of a decision had been told everything. What others
 * changed after it is a fault done to the author; what the author itself wrote never is.
 */
export type Horizon = (kind: string) => number;

export interface State {
  readonly version: number;
  readonly at: number;
  /** Undefined while there is no such object. */
  readonly object: Json;
}

const ABSENT: State = { version: 0, at: 0, object: undefined };

export const keyOf = ({ metadata: { namespace, name } }: Json): string =>
  namespace ? `${namespace}/${name}` : name;

/** Every state that every object has had. */
export class History {
  readonly #states = new Map<string, Map<string, State[]>>();
  readonly #live = new Map<string, Map<string, Json>>();
  readonly #lastByUid = new Map<string, Json>();

  record(kind: string, key: string, state: State): void {
    const states = table(this.#states, kind);
    if (!states.has(key)) states.set(key, [ABSENT]);
    states.get(key)!.push(state);
    if (!state.object) return void table(this.#live, kind).delete(key);
    table(this.#live, kind).set(key, state.object);
    this.#lastByUid.set(state.object.metadata.uid, state.object);
  }

  get(kind: string, key: string): Json {
    return this.#live.get(kind)?.get(key);
  }

  all(kind: string): Json[] {
    return [...table(this.#live, kind).values()];
  }

  /** Also of objects that are gone. */
  keys(kind: string): string[] {
    return [...table(this.#states, kind).keys()];
  }

  /** The last state of an object, even if it is gone. */
  last(uid: string | undefined): Json {
    return this.#lastByUid.get(uid ?? '');
  }

  /** The object with this UID, unless it is gone. */
  living(uid: string | undefined): Json {
    const object = this.last(uid);
    return object && this.get(object.kind, keyOf(object)) === object ? object : undefined;
  }

  states(kind: string, key: string): readonly State[] {
    return this.#states.get(kind)?.get(key) ?? [ABSENT];
  }

  /** What the author may have taken the object to be: its state at the horizon, and each later one. */
  believable(kind: string, key: string, horizon: Horizon): Json[] {
    const states = this.states(kind, key);
    const known = horizon(kind);
    return states.slice(states.findLastIndex(({ version }) => version <= known)).map(({ object }) => object);
  }
}

function table<V>(tables: Map<string, Map<string, V>>, kind: string): Map<string, V> {
  if (!tables.has(kind)) tables.set(kind, new Map());
  return tables.get(kind)!;
}
