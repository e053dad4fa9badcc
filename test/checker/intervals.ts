// P11: every held second is recorded once. What a claim held is worked out from its phase and node, at the
// times that its writes carry, and never from the intervals in its status.
import type { Json } from '../support/api/json.js';
import { countOf, holds, isBooked, isBorrower, isRunning, resourcesOf, tally, unitsOf } from './accounts.js';
import type { Finding } from './decision.js';
import { type History, keyOf, type State } from './history.js';

/** How long history may keep a template claim's name from the next start of its consumer. */
const NAME_KEPT_MS = 5000;

interface Span {
  readonly what: string;
  readonly start: string;
  end: string | undefined;
}

const later = (a: string, b: string) => (a > b ? a : b);
const readyAt = (claim: Json) =>
  claim.status?.conditions?.find(({ type }: Json) => type === 'Ready')?.lastTransitionTime;
const placeOf = ({ id }: Json) => Number(id.split('.').at(-1));
const withoutRepeats = (items: string[]) => items.filter((item, index) => item !== items[index - 1]);
const isCancelled = (claim: Json) => claim.metadata.deletionTimestamp && !claim.status?.attachedTo;

function useOf({ status }: Json): string {
  const { vmi, pod } = status.attachedTo ?? {};
  return `${status.nodeName} ${vmi ? `vmi/${vmi}` : pod ? `pod/${pod}` : 'idle'}`;
}

/** Nothing is held past the end of a term, however late that is written. */
function timeCarried(before: Json, claim: Json, goesOn: boolean): string {
  const { boundAt, nodeName, allocation } = claim.status;
  const isResized = holds(before) && before.status.nodeName === nodeName;
  const [time, until] = !holds(claim)
    ? [readyAt(claim), before.status.allocation?.until]
    : [
        goesOn ? (isResized ? allocation.resizedAt : boundAt) : claim.metadata.deletionTimestamp,
        allocation?.until,
      ];
  return until < time ? until : time;
}

function heldBy(life: readonly Json[]): Span[] {
  const spans: Span[] = [];
  for (const [index, claim] of life.entries()) {
    const open = spans.find(({ end }) => end === undefined);
    const what =
      holds(claim) && !isCancelled(claim) ? `${countOf([claim])} on ${claim.status.nodeName}` : undefined;
    if (what === open?.what) continue;
    const at = later(
      timeCarried(life[index - 1], claim, what !== undefined),
      spans.at(-1)?.end ?? open?.start ?? '',
    );
    if (open) open.end = at;
    if (what) spans.push({ what, start: at, end: undefined });
  }
  return spans;
}

/** Joins what follows without a gap, and leaves out what took no time. */
function described(spans: readonly Span[]): string {
  const joined: Span[] = [];
  for (const span of spans.filter(({ start, end }) => start !== end)) {
    const last = joined.at(-1);
    if (last?.what === span.what && last.end === span.start) last.end = span.end;
    else joined.push({ ...span });
  }
  return (
    joined.map(({ what, start, end = 'now' }) => `${what} from ${start} to ${end}`).join(', ') || 'nothing'
  );
}

function livesOf(history: History): Map<string, { states: State[]; goneAt?: number }> {
  const lives = new Map<string, { states: State[]; goneAt?: number }>();
  for (const key of history.keys('GPUClaim')) {
    let life: { states: State[]; goneAt?: number } | undefined;
    for (const state of history.states('GPUClaim', key)) {
      const uid = state.object?.metadata.uid;
      if (uid && !lives.has(uid)) lives.set(uid, (life = { states: [] }));
      if (uid) life!.states.push(state);
      else if (life) life.goneAt = state.at;
    }
  }
  return lives;
}

function* judgeLife(states: readonly State[], goneAt: number | undefined, all: Json[]): Iterable<Finding> {
  const own = all.filter(({ kind }) => kind !== 'booked');
  const life = states.map(({ object }) => object);
  const last = life.at(-1);
  const held = heldBy(life);
  // Without its finalizer, a claim can take with it what was not stored yet.
  const wasForced = goneAt !== undefined && (holds(last) || last.status?.phase === 'Lost');
  const gaveWay =
    last.metadata.labels?.['gpu.cozystack.io/template-claim'] &&
    (goneAt ?? 0) >= Date.parse(held.at(-1)?.end ?? '') + NAME_KEPT_MS;
  if (wasForced || (gaveWay && (own.at(-1)?.estimated || own.at(-1)?.cause !== 'deleted'))) return;
  if (all.some(({ kind, end }) => kind === 'booked' && !end) !== (isBooked(last) && goneAt === undefined))
    yield ['P11', `${keyOf(last)} is ${last.status?.phase}, and its history says otherwise of its booking`];
  const recorded = described(
    own.map(({ count, node, start, end }) => ({ what: `${count} on ${node}`, start, end })),
  );
  if (recorded !== described(held))
    yield ['P11', `${keyOf(last)} held ${described(held)}, but its history has ${recorded}`];
  const uses = withoutRepeats(life.filter((claim) => holds(claim) && !isCancelled(claim)).map(useOf)).join();
  const told = withoutRepeats(own.map(({ node, consumer = 'idle' }) => `${node} ${consumer}`)).join();
  if (told !== uses && !own.some(({ merged }) => merged))
    yield ['P11', `${keyOf(last)} was used as ${uses}, but its history has ${told}`];
}

/** `moved` are the intervals in the database, as `history` prints them. */
export function* intervalsAtRest(history: History, moved: readonly Json[]): Iterable<Finding> {
  const paged = history.all('GPUHistory').flatMap(({ intervals = [] }) => intervals);
  if (new Set(paged.map(({ id }) => id)).size < paged.length) yield ['P11', 'an interval is in two pages'];
  const all: Json[] = [...new Map([...paged, ...moved].map((each) => [each.id, each])).values()];
  all.sort((a, b) => placeOf(a) - placeOf(b));
  for (const [uid, { states, goneAt }] of livesOf(history))
    yield* judgeLife(
      states,
      goneAt,
      all.filter((each) => each.uid === uid),
    );

  const ends = new Map<string, string>();
  for (const { id, uid, namespace, name, start, end } of all) {
    const series = id.replace(/\d+$/, '');
    if (start < (ends.get(series) ?? ''))
      yield ['P11', `two intervals of ${namespace}/${name} overlap at ${start}`];
    ends.set(series, end ?? 'never');
    if (end === undefined && !history.living(uid))
      yield ['P11', `${namespace}/${name} is gone, and still billed`];
  }
  yield* loansAtRest(
    history,
    all.filter(({ kind, end }) => kind === 'borrowed' && end === undefined),
  );
  yield* rawAtRest(
    history,
    all.filter(({ kind, end }) => kind === 'raw' && end === undefined),
  );
}

function* loansAtRest(history: History, open: readonly Json[]): Iterable<Finding> {
  const isOfAClass = (resource: string) =>
    history.all('GPUClass').some(({ spec }) => spec.source.devicePlugin.resourceName === resource);
  for (const pod of history.all('Pod').filter((one) => isBorrower(one) && isRunning(one)))
    for (const resource of resourcesOf(pod).filter(isOfAClass))
      if (
        !open.some(
          ({ id, count }) =>
            id.startsWith(`${pod.metadata.uid}.${resource}.`) && count === unitsOf(pod, resource),
        )
      )
        yield ['P11', `pod ${keyOf(pod)} borrows ${resource}, and is not billed for that`];
  for (const { uid, name } of open)
    if (!isRunning(history.living(uid))) yield ['P11', `pod ${name} is billed for a loan that has ended`];
}

function* rawAtRest(history: History, open: readonly Json[]): Iterable<Finding> {
  const resources = new Set(history.all('GPUClass').map(({ spec }) => spec.source.devicePlugin.resourceName));
  for (const node of history.keys('Node'))
    for (const resource of resources) {
      const own = open.filter((each) => each.node === node && each.id.includes(`.${resource}.`));
      const [billed, { raw }] = [
        own.reduce((sum, { count }) => sum + count, 0),
        tally(history, node, resource),
      ];
      if (billed !== raw) yield ['P11', `${node} has ${raw} raw ${resource}, and ${billed} are billed`];
    }
}
