import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../runtime/duration.js';
import { LOG_LEVELS } from '../runtime/log.js';
import type { Address } from '../server/listener.js';

/** A mistake in how a command was called: one line, and exit status 2. */
export class UsageError extends Error {}

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Write a duration such as 90s or 5m.');
  return ms;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Write a whole number.');
  return Number(text);
}

export function oneTo(most: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : 0;
    if (value < 1 || value > most) throw new InvalidArgumentError(`Write a whole number from 1 to ${most}.`);
    return value;
  };
}

/** `HOST:PORT`; an empty host is every interface, and port 0 any free port. */
export function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([^:\s]*)):(\d{1,5})$/i.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) throw new InvalidArgumentError('Write HOST:PORT.');
  return { host: bracketed ?? (plain || '0.0.0.0'), port: Number(port) };
}

/** A flag that may be repeated, or hold several values between commas. */
export function list(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())].filter((item) => item !== '');
}

export function withClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'kubeconfig file (else KUBECONFIG, in-cluster, ~/.kube/config)')
    .option('--context <name>', 'kubeconfig context');
}

export function logLevelFlag(): Option {
  return new Option('--log-level <level>', 'least severe level to log').choices(LOG_LEVELS).default('info');
}
