// A usage record as it should be, as it is stored, and the difference between the two.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type Kind, refOf } from '../kube/objects.js';
import type { WorkloadObject } from './kinds.js';

export type Strings = Readonly<Record<string, string>>;

export interface Owner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface UsageRecord {
  readonly owner: Owner;
  readonly ownerDeleting: boolean;
  readonly isReplacedOnResize?: boolean;
  readonly labels: Strings;
  readonly kind: string;
  readonly type: string | undefined;
  readonly resources: Strings;
  readonly operational: boolean;
}

export interface StoredRecord {
  readonly uid: string;
  readonly resourceVersion: string;
  readonly deleting: boolean;
  readonly owners: readonly Owner[];
  readonly labels: Strings;
  readonly kind: string | undefined;
  readonly type: string | undefined;
  readonly resources: Strings;
  readonly operational: boolean | undefined;
}

const LONGEST_NAME = 253;
const HASH_DIGITS = 32;

/**
 * `<prefix>-<name>`, or `<prefix>h-<the name, cut>-<its hash>` where that is too long. The two forms
 * start differently, so no short name can be chosen to take a long name's record.
 */
export function recordName(prefix: string, name: string): string {
  const plain = `${prefix}-${name}`;
  return plain.length <= LONGEST_NAME ? plain : cutAndHashed(`${prefix}h-`, name, LONGEST_NAME);
}

export function cutAndHashed(prefix: string, name: string, longest: number): string {
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_DIGITS);
  const stem = name.slice(0, longest - prefix.length - 1 - HASH_DIGITS).replace(/[-.]+$/, '');
  return `${prefix}${stem}-${hash}`;
}

/** It does not block its owner's deletion, which would need a permission on every kind of owner. */
export function ownerOf({ apiVersion, kind }: Kind, name: string, uid: string): Owner {
  return { apiVersion, kind, name, uid, controller: true };
}

export function storedRecord({ metadata = {}, status = {} }: WorkloadObject): StoredRecord {
  const resources = Object.entries(status.resources ?? {});
  return {
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    deleting: metadata.deletionTimestamp !== undefined,
    owners: metadata.ownerReferences ?? [],
    labels: metadata.labels ?? {},
    kind: status.kind,
    type: status.type,
    resources: Object.fromEntries(resources.map(([name, quantity]) => [name, String(quantity)])),
    operational: status.operational,
  };
}

export function newWorkload(key: string, record: UsageRecord): WorkloadObject {
  const { namespace = '', name } = refOf(key);
  const { owner, labels, kind, type, resources, operational } = record;
  return {
    metadata: {
      namespace,
      name,
      ownerReferences: [owner],
      ...(Object.keys(labels).length > 0 && { labels }),
    },
    status: { kind, ...(type !== undefined && { type }), resources, operational },
  };
}

/** Whether it was written for an earlier object of the same name, whose time must not be billed to this one. */
export function isLeftOver(stored: StoredRecord, { kind, name, uid }: Owner): boolean {
  return stored.owners.some((owner) => owner.kind === kind && owner.name === name && owner.uid !== uid);
}

/** Whoever bills from a record multiplies its count by its age, so a claim's count must not change within one. */
export function isResized(stored: StoredRecord, wanted: UsageRecord): boolean {
  return wanted.isReplacedOnResize === true && changes(stored.resources, wanted.resources) !== undefined;
}

/** The conditional merge patch that puts a record right; undefined when it is right. */
export function correction(stored: StoredRecord, wanted: UsageRecord): object | undefined {
  const labels = changes(stored.labels, wanted.labels);
  const resources = changes(stored.resources, wanted.resources);
  const { owner, kind, type, operational } = wanted;
  const sameStatus = stored.kind === kind && stored.type === type && stored.operational === operational;
  const sameOwner =
    stored.owners.length === 1 && isDeepStrictEqual(identity(stored.owners[0]), identity(owner));
  if (!labels && !resources && sameStatus && sameOwner) return undefined;
  return {
    metadata: {
      resourceVersion: stored.resourceVersion,
      ownerReferences: [owner],
      ...(labels && { labels }),
    },
    status: { kind, type: type ?? null, resources: resources ?? {}, operational },
  };
}

function identity(owner: Owner | undefined): unknown {
  return [owner?.apiVersion, owner?.kind, owner?.name, owner?.uid];
}

function changes(stored: Strings, wanted: Strings): Record<string, string | null> | undefined {
  const entries: [string, string | null][] = Object.entries(wanted).filter(
    ([key, value]) => stored[key] !== value,
  );
  for (const key of Object.keys(stored)) if (!Object.hasOwn(wanted, key)) entries.push([key, null]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
