import { messageOf } from '../../src/runtime/runtime.js';
import { annotation } from '../checker/accounts.js';
import type { Json } from '../support/api/json.js';
import type { Write } from '../support/api/server.js';
import type { VirtualClock } from '../support/clock.js';
import type { LogLine } from '../support/runtime.js';

const words = (...parts: unknown[]) => parts.filter(Boolean).join(' ');

const SUMMARIES: Record<string, (object: Json) => string> = {
  GPUClaim: ({ spec, status = {} }) =>
    words(
      `${spec.count}×${spec.className}`,
      status.phase,
      status.nodeName,
      status.allocation && `has ${status.allocation.count}`,
      status.allocation?.from &&
        `${status.allocation.from.slice(14)}–${status.allocation.until?.slice(14) ?? ''}`,
      status.attachedTo && `to ${Object.values(status.attachedTo).join(',')}`,
      status.move && `moving ${status.move.members.map(({ name }: Json) => name)} to ${status.move.nodeName}`,
      status.rejectedNodes?.length && `rejects ${status.rejectedNodes.map(({ nodeName }: Json) => nodeName)}`,
      status.conditions?.find(({ type }: Json) => type === 'Waiting')?.reason,
    ),
  GPUClaimGroup: ({ spec, status = {} }) =>
    words(
      `${spec.replicas}×${spec.count}×${spec.className}`,
      status.phase,
      status.members?.map(({ nodeName }: Json) => nodeName).join(),
      status.domain,
      status.allocation?.until?.slice(14),
      status.conditions?.find(({ type }: Json) => type === 'Waiting')?.reason,
    ),
  Pod: (pod) =>
    words(
      pod.status?.phase,
      pod.spec.nodeName
        ? `on ${pod.spec.nodeName}`
        : pod.status?.conditions?.find(({ message }: Json) => message)?.message,
      pod.spec.schedulingGates && 'gated',
      annotation(pod, 'pinned-to') && `pinned to ${annotation(pod, 'pinned-to')}`,
      pod.status?.nominatedNodeName && `nominated for ${pod.status.nominatedNodeName}`,
      annotation(pod, 'nudge') && `nudge=${annotation(pod, 'nudge')}`,
    ),
  VirtualMachineInstance: ({ status }) => words(status?.phase, Object.keys(status?.activePods ?? {}).join()),
  Node: ({ status }) =>
    Object.entries(status.allocatable)
      .filter(([name]) => name.includes('/'))
      .join(' '),
  Event: ({ reason, message }) => `${reason}: ${message}`,
};

function describeWrite({ version, author, type, kind, key, object }: Write): string {
  const { uid, deletionTimestamp } = object.metadata;
  const verb = { ADDED: 'creates', MODIFIED: 'writes', DELETED: 'removes' }[type];
  return words(
    `#${version}`,
    author,
    verb,
    kind.kind,
    key,
    `(${uid})`,
    deletionTimestamp && 'deleting',
    SUMMARIES[kind.kind]?.(object),
  );
}

function describeLog({ level, message, fields }: LogLine): string {
  const pairs = Object.entries(fields).map(
    ([key, value]) => `${key}=${value instanceof Error ? messageOf(value) : JSON.stringify(value)}`,
  );
  return words(`log ${level}:`, message, ...pairs);
}

/** What happened in one run. Lines are worded only when someone asks for them. */
export class Trace {
  readonly #entries: { at: number; what: string | Write | LogLine }[] = [];

  constructor(private readonly clock: VirtualClock) {}

  note(what: string | Write | LogLine): void {
    this.#entries.push({ at: this.clock.monotonic(), what });
  }

  lines(): string[] {
    return this.#entries.map(({ at, what }) => {
      const text =
        typeof what === 'string' ? what : 'level' in what ? describeLog(what) : describeWrite(what);
      return `${(at / 1000).toFixed(3).padStart(8)} ${text}`;
    });
  }
}
