import { LRUCache } from 'lru-cache';
import { timestamp } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { isTransient, unlessMissing, type KubeApi } from './api.js';
import type { Kind, KubeObject } from './objects.js';
import { WorkQueue } from './queue.js';

export interface EventTarget {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid: string;
}

export interface EventObject extends KubeObject {
  involvedObject: EventTarget;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  count: number;
  firstTimestamp: string;
  lastTimestamp: string;
  source: { component: string };
  reportingComponent: string;
}

export const EVENTS: Kind<EventObject> = {
  apiVersion: 'v1',
  kind: 'Event',
  plural: 'events',
  namespaced: true,
};

const COMPONENT = 'gpu-ledger';
const REMEMBERED = 4096;
/** So that one tenant's flood drops only its own. */
const MOST_A_NAMESPACE = 1024;
const LONGEST_MESSAGE = 1024;
const REPEAT_INTERVAL_MS = 5000;
const ATTEMPTS = 5;

/** One Event, and all its repeats. */
interface Series {
  readonly ref: { readonly namespace: string; readonly name: string };
  readonly event: EventObject;
  created: boolean;
  failures: number;
}

/** Writes core/v1 Events in the background. They are advice: under overload or in an outage some are dropped. */
export class EventRecorder {
  readonly #series = new LRUCache<string, Series>({ max: REMEMBERED });
  readonly #queue: WorkQueue;

  constructor(
    private readonly api: KubeApi,
    private readonly runtime: Runtime,
  ) {
    this.#queue = new WorkQueue(runtime, 'events', (key) => this.#write(key), { concurrency: 2 });
  }

  record(target: EventTarget, type: EventObject['type'], reason: string, message: string): void {
    const { clock, log } = this.runtime;
    if (this.#queue.size >= REMEMBERED || this.#queue.sizeOf(target.namespace ?? '') >= MOST_A_NAMESPACE) {
      log.debug('event dropped', { name: target.name, reason });
      return;
    }
    const text = message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE - 1)}…` : message;
    const key = [target.namespace, target.kind, target.name, target.uid, type, reason, text].join('/');
    const now = timestamp(clock.now());
    const known = this.#series.get(key);
    if (known) {
      known.event.count++;
      known.event.lastTimestamp = now;
      this.#queue.addAfter(key, REPEAT_INTERVAL_MS);
      return;
    }
    const { apiVersion, kind, namespace, name, uid } = target;
    const event: EventObject = {
      involvedObject: { apiVersion, kind, ...(namespace ? { namespace } : {}), name, uid },
      type,
      reason,
      message: text,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: COMPONENT },
      reportingComponent: COMPONENT,
    };
    const ref = { namespace: event.involvedObject.namespace ?? 'default', name: this.#nameAfter(name) };
    this.#series.set(key, { ref, event, created: false, failures: 0 });
    this.#queue.add(key);
  }

  /** We choose the name, so that repeating a create that timed out cannot make a second Event. */
  #nameAfter(target: string): string {
    const { clock, random } = this.runtime;
    const stem = target.slice(0, 200).replace(/[.-]+$/, '');
    return `${stem}.${Math.floor(clock.now()).toString(16)}${Math.floor(random() * 2 ** 32).toString(16)}`;
  }

  async #write(key: string): Promise<void> {
    const series = this.#series.peek(key);
    if (!series) return;
    try {
      await this.#send(series);
      series.failures = 0;
    } catch (error) {
      if (isTransient(error) && ++series.failures < ATTEMPTS) throw error;
      this.runtime.log.warn('event dropped', { ...series.ref, reason: series.event.reason, error });
    }
  }

  async #send(series: Series): Promise<void> {
    const { ref, event } = series;
    const repeat = { count: event.count, lastTimestamp: event.lastTimestamp };
    // The API server forgets an Event after an hour.
    if (series.created && (await unlessMissing(this.api.patch(EVENTS, ref, repeat)))) return;
    series.created = true;
    await this.api.create(EVENTS, { metadata: { ...ref }, ...event });
  }
}
