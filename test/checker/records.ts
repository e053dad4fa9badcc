// P5: usage records.
import type { Json } from '../support/api/json.js';
import { countOf, GROUP, holds } from './accounts.js';
import type { Decision, Finding } from './decision.js';
import { type History, keyOf } from './history.js';
import { recordName } from './names.js';

const isRecord = (workload: Json) => workload?.status?.kind === 'gpu-claim';
const recordKeyOf = (claimKey: string) => claimKey.replace(/[^/]+$/, recordName);
const claimKeyOf = (history: History, record: Json) =>
  history.keys('GPUClaim').find((key) => recordKeyOf(key) === keyOf(record)) ?? '';
const isOf = (record: Json, claim: Json) =>
  record?.metadata.ownerReferences?.[0]?.uid === claim?.metadata.uid;

export function* judgeRecord({ history, horizon, key, before, after }: Decision): Iterable<Finding> {
  const record = after ?? before;
  if (!isRecord(record)) return yield ['P5', `Workload ${key} is not a claim's record, and was changed`];
  const believed = history.believable('GPUClaim', claimKeyOf(history, record), horizon);
  const billable = (claim: Json) => holds(claim) && isOf(record, claim);
  if (!before && !believed.some(billable))
    yield ['P5', `record ${key} was created for a claim that holds nothing`];
  const countIn = (workload: Json) => Object.values(workload.status.resources ?? {}).join();
  const isResized = (claim: Json) =>
    claim.metadata.generation > 1 && countIn(record) !== `${countOf([claim])}`;
  if (
    before &&
    after &&
    countIn(before) !== countIn(after) &&
    believed.every((claim) => claim?.metadata.generation > 1)
  )
    yield ['P5', `the count of record ${key} was changed`];
  if (
    !after &&
    believed.every((claim) => billable(claim) && !claim.metadata.deletionTimestamp && !isResized(claim))
  ) {
    yield ['P5', `record ${key} was deleted, though its claim holds`];
  }
}

export function* judgeRelease({ history, horizon, key, before, after }: Decision): Iterable<Finding> {
  if (after || !holds(before)) return;
  const believed = history.believable('Workload', recordKeyOf(key), horizon);
  if (believed.every((record) => isRecord(record) && isOf(record, before))) {
    yield ['P5', `${key} was let go before its record was deleted`];
  }
}

export function* recordsAtRest(history: History): Iterable<Finding> {
  for (const claim of history.all('GPUClaim').filter(holds)) {
    const record = history.get('Workload', recordKeyOf(keyOf(claim)));
    const billed = Object.entries(record?.status?.resources ?? {}).join();
    // Nothing can be created in a namespace that is being deleted.
    if (!record && history.get('Namespace', claim.metadata.namespace)?.metadata.deletionTimestamp) continue;
    if (!isRecord(record) || !isOf(record, claim)) yield ['P5', `${keyOf(claim)} holds, and has no record`];
    else if (billed !== `${GROUP}/${claim.spec.className},${countOf([claim])}`) {
      yield ['P5', `the record of ${keyOf(claim)} bills ${billed}`];
    }
  }
  for (const record of history.all('Workload').filter(isRecord)) {
    if (!holds(history.get('GPUClaim', claimKeyOf(history, record))))
      yield ['P5', `record ${keyOf(record)} bills for nothing`];
  }
}
