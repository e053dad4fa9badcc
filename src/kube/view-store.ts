import type { Log } from '../runtime/runtime.js';
import type { WatchEvent } from './api.js';
import { isNewer, keyOf, type KubeObject } from './objects.js';

export interface Viewer<T, V> {
  /** What to keep of an object; undefined keeps nothing. It must depend on the object alone. */
  readonly view: (object: T) => V | undefined;
  readonly onChange?: (key: string, next: V | undefined, previous: V | undefined) => void;
}

interface Entry<V> {
  readonly uid: string | undefined;
  readonly version: string;
  readonly view: V;
}

/** The pages of a list, translated but not yet applied. */
export type Snapshot<V> = Map<string, Entry<V>>;

const keyOfObject = (object: KubeObject): string => keyOf(object.metadata ?? {});
const versionOf = (object: KubeObject): string => object.metadata?.resourceVersion ?? '';

/** The views of one kind, merged from lists, watch events and our own requests so that none goes back in time. */
export class ViewStore<T extends KubeObject, V> {
  /** The resourceVersion up to which every change has been applied. */
  position = '';
  readonly #entries = new Map<string, Entry<V>>();
  /** Versions that our own requests showed and the watch has yet to reach, also of objects not kept. */
  readonly #ahead = new Map<string, string>();

  constructor(
    private readonly kind: string,
    private readonly viewer: Viewer<T, V>,
    private readonly log: Log,
  ) {}

  get size(): number {
    return this.#entries.size;
  }

  get(key: string): V | undefined {
    return this.#entries.get(key)?.view;
  }

  *values(): IterableIterator<V> {
    for (const { view } of this.#entries.values()) yield view;
  }

  *entries(): IterableIterator<[string, V]> {
    for (const [key, { view }] of this.#entries) yield [key, view];
  }

  observe(object: T): void {
    const key = keyOfObject(object);
    const version = versionOf(object);
    if (!isNewer(version, this.position) || !isNewer(version, this.#ahead.get(key) ?? '')) return;
    this.#ahead.set(key, version);
    this.#set(key, this.#translate(key, object));
  }

  applyEvent({ type, object }: WatchEvent<T>): void {
    this.position = versionOf(object) || this.position;
    if (type === 'BOOKMARK') {
      this.#forgetReached();
      return;
    }
    const key = keyOfObject(object);
    if (isNewer(this.#ahead.get(key) ?? '', this.position)) return;
    this.#ahead.delete(key);
    this.#set(key, type === 'DELETED' ? undefined : this.#translate(key, object));
  }

  stage(snapshot: Snapshot<V>, objects: readonly T[]): void {
    for (const object of objects) {
      const key = keyOfObject(object);
      const entry = this.#translate(key, object);
      if (entry) snapshot.set(key, entry);
    }
  }

  /**
   * One step for each object. Deletes come first, so that a listener never counts an object beside the one that
   * replaced it.
   */
  *applyList(snapshot: Snapshot<V>, version: string): Generator<void> {
    this.position = version;
    this.#forgetReached();
    for (const key of this.#entries.keys()) {
      if (!snapshot.has(key) && !this.#ahead.has(key)) this.#set(key, undefined);
    }
    for (const [key, entry] of snapshot) {
      if (!this.#ahead.has(key)) this.#set(key, entry);
      yield;
    }
  }

  clear(): void {
    this.#ahead.clear();
    for (const key of this.#entries.keys()) this.#set(key, undefined);
  }

  #forgetReached(): void {
    for (const [key, version] of this.#ahead) if (!isNewer(version, this.position)) this.#ahead.delete(key);
  }

  #translate(key: string, object: T): Entry<V> | undefined {
    const uid = object.metadata?.uid;
    const version = versionOf(object);
    const stored = this.#entries.get(key);
    const same = stored?.uid === uid ? stored : undefined;
    if (same?.version === version) return same;
    try {
      const view = this.viewer.view(object);
      return view === undefined ? undefined : { uid, version, view };
    } catch (error) {
      this.log.error('cannot read an object', { kind: this.kind, key, error });
      // Forgetting it would free whatever it holds.
      return same;
    }
  }

  #set(key: string, next: Entry<V> | undefined): void {
    let previous = this.#entries.get(key);
    if (previous === next || (next && previous?.version === next.version && previous.uid === next.uid))
      return;
    if (previous && (!next || previous.uid !== next.uid)) {
      this.#entries.delete(key);
      this.#notify(key, undefined, previous.view);
      previous = undefined;
    }
    if (!next) return;
    this.#entries.set(key, next);
    this.#notify(key, next.view, previous?.view);
  }

  #notify(key: string, next: V | undefined, previous: V | undefined): void {
    try {
      this.viewer.onChange?.(key, next, previous);
    } catch (error) {
      this.log.error('cannot apply a change', { kind: this.kind, key, error });
    }
  }
}
