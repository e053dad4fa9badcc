import { setMaxListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { systemClock } from './clock.js';
import type { Log, Runtime } from './runtime.js';

/** An AbortController whose signal any number of components may listen to. */
export function stopper(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** A signal that aborts on SIGTERM or SIGINT. A second one ends the process the usual way. */
export function terminationSignal(): AbortSignal {
  const controller = stopper();
  for (const name of ['SIGTERM', 'SIGINT'] as const) process.once(name, () => controller.abort());
  return controller.signal;
}

export function systemRuntime(log: Log, signal: AbortSignal): Runtime {
  return { clock: systemClock, random: Math.random, log, signal };
}

/** A signal that aborts with the first of these. */
export function whileBoth(...signals: AbortSignal[]): AbortSignal {
  const controller = stopper();
  // With a listener's `signal` option, Node.js would keep whatever listens alive until one of them aborts.
  const end = (): void => {
    for (const signal of signals) signal.removeEventListener('abort', end);
    controller.abort();
  };
  for (const signal of signals) signal.addEventListener('abort', end);
  if (signals.some((signal) => signal.aborted)) end();
  return controller.signal;
}

/** V8 would let garbage grow to several times the size of what is live. Collecting it sooner costs a little CPU. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
