import type { Clock } from './clock.js';

export type LogFields = Readonly<Record<string, unknown>>;

export interface Log {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** What a component takes from its surroundings, apart from the API server. */
export interface Runtime {
  readonly clock: Clock;
  /** Uniform in [0, 1). */
  readonly random: () => number;
  readonly log: Log;
  /** Aborts when the component must stop, leaving no timer or connection behind. */
  readonly signal: AbortSignal;
  /** How long work may hold the event loop in one go. The simulation sets 0, as its clock stands still meanwhile. */
  readonly sliceMs?: number | undefined;
}

export const silentLog: Log = {
  debug: () => undefined,
  info: () => undefined,
  warn: () => undefined,
  error: () => undefined,
};

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
