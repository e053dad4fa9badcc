import { stopper } from '../../src/runtime/process.js';
import type { Log, LogFields, Runtime } from '../../src/runtime/runtime.js';
import { VirtualClock } from './clock.js';
import { seededRandom } from './random.js';

export interface LogLine {
  readonly level: keyof Log;
  readonly message: string;
  readonly fields: LogFields;
}

export interface VirtualRuntime extends Runtime {
  readonly clock: VirtualClock;
  readonly logged: readonly LogLine[];
  stop(): void;
}

/** A runtime on a virtual clock that keeps what is logged. */
export function virtualRuntime(
  clock = new VirtualClock(),
  seed = 1,
  onLog?: (line: LogLine) => void,
  sliceMs?: number,
): VirtualRuntime {
  const controller = stopper();
  const logged: LogLine[] = [];
  const at =
    (level: keyof Log) =>
    (message: string, fields: LogFields = {}) => {
      logged.push({ level, message, fields });
      onLog?.({ level, message, fields });
    };
  return {
    clock,
    random: seededRandom(seed),
    log: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
    signal: controller.signal,
    sliceMs,
    logged,
    stop: () => controller.abort(),
  };
}

/** One whose work takes time: `spend` moves the monotonic clock on, and runs no timer. */
export function busyRuntime(): VirtualRuntime & { spend(ms: number): void } {
  let spent = 0;
  class BusyClock extends VirtualClock {
    override monotonic = () => super.monotonic() + spent;
  }
  return { ...virtualRuntime(new BusyClock()), spend: (ms) => void (spent += ms) };
}
