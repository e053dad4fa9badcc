// Which record a claim should have, and which stored records are a claim's.
import { quotaKey } from '../api/keys.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { CLAIM_RECORD_KIND, USAGE_LABEL } from './keys.js';
import { ownerOf, recordName, type StoredRecord, type UsageRecord } from './record.js';

export interface BilledClaim {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly className: string;
  readonly count: number;
  /** Bound or Attached, as written to the API server. */
  readonly holds: boolean;
  readonly heldSince: number | undefined;
  /** When its last hold ended, if the claim says so. */
  readonly heldUntil?: number | undefined;
  readonly deleting: boolean;
  /** Whether its spec has ever been edited. */
  readonly wasEdited?: boolean;
}

export function claimRecordName(claim: string): string {
  return recordName('gpu', claim);
}

export function isClaimRecordName(name: string): boolean {
  return /^gpuh?-/.test(name);
}

export function claimRecord(claim: BilledClaim, usageMonitor: string | undefined): UsageRecord {
  return {
    owner: ownerOf(GPU_CLAIMS, claim.name, claim.uid),
    ownerDeleting: claim.deleting,
    labels: usageMonitor === undefined ? {} : { [USAGE_LABEL.monitor]: usageMonitor },
    kind: CLAIM_RECORD_KIND,
    type: undefined,
    resources: { [quotaKey(claim.className)]: String(claim.count) },
    operational: true,
    isReplacedOnResize: claim.wasEdited === true,
  };
}

/**
 * Whether we may change the record stored under a claim's record name. Besides those of our kind, that is
 * the claim's own record with its kind edited, and one restored from a backup that dropped its status.
 */
export function isClaimsRecord(stored: StoredRecord, claim: BilledClaim | undefined): boolean {
  if (stored.kind === CLAIM_RECORD_KIND) return true;
  if (!claim) return false;
  return stored.kind === undefined || stored.owners.some(({ uid }) => uid === claim.uid);
}
