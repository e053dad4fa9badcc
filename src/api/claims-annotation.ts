import type { ObjectMeta } from '../kube/objects.js';
import { ANNOTATION } from './keys.js';
import { isDnsLabel, isDnsSubdomain } from './names.js';

export type Entry =
  { readonly claim: string } | { readonly template: { readonly className: string; readonly count: number } };

export type ParsedClaims = { readonly entries: readonly Entry[] } | { readonly error: string };

const MAX_ENTRIES = 64;
/** Twice what 64 entries with the longest names need. */
const MAX_LENGTH = 40_000;
const MAX_COUNT = 2 ** 31 - 1;

const STATEFUL_SET_INDEX = 'apps.kubernetes.io/pod-index';
const JOB_INDEX = 'batch.kubernetes.io/job-completion-index';

const LIST_WANTED = 'must be a JSON list such as [{"claim":"train"}]';
const ONE_KEY_WANTED = 'must be an object with exactly one of claim, claimTemplate and claimPerReplica';

/**
 * The claims that an object names, or undefined when it has no such annotation. An error goes into events
 * and conditions, so it quotes nothing that has not been validated.
 */
export function parseClaims(metadata: ObjectMeta | undefined): ParsedClaims | undefined {
  const text: unknown = metadata?.annotations?.[ANNOTATION.claims];
  if (text === undefined) return undefined;
  const entries = readEntries(text, replicaIndex(metadata));
  return typeof entries === 'string' ? { error: `annotation ${ANNOTATION.claims} ${entries}` } : { entries };
}

// The readers below return a value, or the end of a sentence that says what is wrong.

function readEntries(text: unknown, replica: string | undefined): Entry[] | string {
  if (typeof text !== 'string') return LIST_WANTED;
  if (text.length > MAX_LENGTH) return `must have at most ${MAX_LENGTH} characters`;
  let items: unknown;
  try {
    items = JSON.parse(text);
  } catch {
    return `is not valid JSON; it ${LIST_WANTED}`;
  }
  if (!Array.isArray(items)) return LIST_WANTED;
  if (items.length > MAX_ENTRIES) return `must have at most ${MAX_ENTRIES} entries`;

  const entries: Entry[] = [];
  const named = new Set<string>();
  for (const [index, item] of items.entries()) {
    const entry = readEntry(item, replica);
    if (typeof entry === 'string') return `has a mistake in entry ${index}: ${entry}`;
    if ('claim' in entry) {
      if (named.has(entry.claim)) return `names the claim ${entry.claim} twice`;
      named.add(entry.claim);
    }
    entries.push(entry);
  }
  return entries;
}

function readEntry(item: unknown, replica: string | undefined): Entry | string {
  if (!isObject(item) || Object.keys(item).length !== 1) return `it ${ONE_KEY_WANTED}`;
  if ('claim' in item) return readClaim(item.claim, 'claim');
  if ('claimTemplate' in item) return readTemplate(item.claimTemplate);
  if (!('claimPerReplica' in item)) return `it ${ONE_KEY_WANTED}`;

  const stem = readClaim(item.claimPerReplica, 'claimPerReplica');
  if (typeof stem === 'string') return stem;
  if (replica === undefined) return 'claimPerReplica works only on a pod of a StatefulSet or an indexed Job';
  return readClaim(`${stem.claim}-${replica}`, 'claimPerReplica, with its index,');
}

function readClaim(name: unknown, key: string): { claim: string } | string {
  return isDnsSubdomain(name)
    ? { claim: name }
    : `${key} must be a GPUClaim's name: up to 253 lower-case letters, digits, "-" and "."`;
}

function readTemplate(template: unknown): Entry | string {
  if (!isObject(template)) return 'claimTemplate must be an object such as {"className":"l40s","count":1}';
  const { className, count = 1, ...others } = template;
  if (Object.keys(others).length > 0) return 'claimTemplate may have only className and count';
  if (!isDnsLabel(className)) {
    return `className must be a GPUClass's name: up to 63 lower-case letters, digits and "-"`;
  }
  if (typeof count !== 'number' || !Number.isInteger(count) || count < 1 || count > MAX_COUNT) {
    return `count must be a whole number from 1 to ${MAX_COUNT}, without quotes`;
  }
  return { template: { className, count } };
}

function replicaIndex(metadata: ObjectMeta | undefined): string | undefined {
  const index: unknown =
    metadata?.labels?.[STATEFUL_SET_INDEX] ??
    metadata?.annotations?.[JOB_INDEX] ??
    metadata?.labels?.[JOB_INDEX];
  return typeof index === 'string' && /^\d{1,10}$/.test(index) ? index : undefined;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
