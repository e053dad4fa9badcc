import { asksToBorrow } from '../../api/borrower.js';
import { quotaKey } from '../../api/keys.js';
import type { Node } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import type { Paint } from '../../insight/text/layout.js';
import { keyOf } from '../../kube/objects.js';
import { DEFAULT_CLASS, resourceOf } from '../../sandbox/builders.js';
import type { Snapshot } from './snapshot.js';

const RESOURCE = resourceOf(DEFAULT_CLASS);

const USES = {
  attached: { symbol: '■', tone: 'green', meaning: 'held, in use' },
  idle: { symbol: '□', tone: 'blue', meaning: 'held, idle' },
  raw: { symbol: '▲', tone: 'yellow', meaning: 'used without a claim' },
  borrowed: { symbol: '◆', tone: 'yellow', meaning: 'lent' },
  free: { symbol: '·', tone: 'dim', meaning: 'free' },
} as const;

interface Share {
  readonly use: keyof typeof USES;
  readonly count: number;
  readonly holder?: string;
}

export function legend(paint: Paint): string {
  return Object.values(USES)
    .map(({ symbol, tone, meaning }) => `${paint(tone, symbol)} ${meaning}`)
    .join('   ');
}

function sizeOf(node: Node): number {
  return Number(node.status?.allocatable?.[RESOURCE] ?? 0);
}

function sharesOf(node: Node, { claims, pods }: Snapshot): Share[] {
  const name = node.metadata?.name;
  const held = claims.filter(
    ({ status }) => status?.nodeName === name && /Bound|Attached/.test(status?.phase ?? ''),
  );
  const covered = new Set(held.map(({ status }) => status?.attachedTo?.podUID));
  const unheld = pods
    .filter(({ metadata, spec }) => spec?.nodeName === name && !covered.has(metadata?.uid))
    .map(({ metadata = {}, spec }): Share => {
      const [count, holder] = [podUnits(spec)[RESOURCE] ?? 0, `pod ${keyOf(metadata)}`];
      return asksToBorrow(metadata)
        ? { use: 'borrowed', count, holder: `lent to ${holder}` }
        : { use: 'raw', count, holder };
    });
  const taken = [
    ...held.map(({ metadata = {}, spec, status }): Share => {
      const vmi = status?.attachedTo?.vmi;
      const holder = `claim ${keyOf(metadata)}${vmi ? `, VM ${vmi}` : ''}`;
      const count = status?.allocation?.count ?? spec.count;
      return { use: status?.phase === 'Attached' ? 'attached' : 'idle', count, holder };
    }),
    ...unheld.filter(({ use }) => use === 'raw'),
  ];
  const free = taken.reduce((left, { count }) => left - count, sizeOf(node));
  if (free < 0) throw new Error(`${name ?? ''} is overbooked by ${-free}`);
  return withLoans(
    [...taken, { use: 'free', count: free }],
    unheld.filter(({ use }) => use === 'borrowed'),
  );
}

/** Loans are drawn in the place of free GPUs, and then of idle ones. */
function withLoans(shares: readonly Share[], loans: readonly Share[]): Share[] {
  let left = loans.reduce((sum, { count }) => sum + count, 0);
  const unlent = shares.toReversed().map((share) => {
    const lent = share.use === 'free' || share.use === 'idle' ? Math.min(left, share.count) : 0;
    left -= lent;
    return { ...share, count: share.count - lent };
  });
  if (left > 0) throw new Error(`${left} GPUs are lent that are in use`);
  return [...unlent.reverse(), ...loans];
}

function bookingsOn(node: Node, { claims }: Snapshot): string[] {
  return claims
    .filter(({ status }) => status?.phase === 'Booked' && status.nodeName === node.metadata?.name)
    .map(({ metadata = {} }) => `then booked by ${keyOf(metadata)}`);
}

function bills({ records }: Snapshot): string {
  const lines = records.map(({ metadata = {}, status }) => {
    const count = status?.resources?.[quotaKey(DEFAULT_CLASS)] ?? 0;
    return `${count} GPUs to ${metadata.namespace ?? ''}, usage record ${metadata.name ?? ''} (${metadata.uid?.slice(0, 8) ?? ''})`;
  });
  return lines.join('; ') || 'nothing';
}

/** One line a node, one symbol a GPU; then what a billing system would read. Throws if a node is overbooked. */
export function picture(snapshot: Snapshot, paint: Paint): string[] {
  const widest = Math.max(...snapshot.nodes.map(sizeOf));
  const rows = snapshot.nodes.map((node) => {
    const shares = sharesOf(node, snapshot);
    const gpus = shares.map(({ use, count }) => paint(USES[use].tone, `${USES[use].symbol} `.repeat(count)));
    const notes = [
      ...shares.flatMap(({ holder }) => holder ?? []),
      ...bookingsOn(node, snapshot),
      ...(node.spec?.unschedulable ? [paint('red', 'cordoned')] : []),
    ];
    const padding = '  '.repeat(widest - sizeOf(node));
    return `${(node.metadata?.name ?? '').padEnd(8)}${gpus.join('')}${padding}  ${notes.join('; ')}`.trimEnd();
  });
  return [...rows, paint('dim', `billed  ${bills(snapshot)}`)];
}
