// The claims and pods that stand for owners and borrowers.
import type { Claim } from '../../../../policy/model/claim.js';
import type { Pod } from '../../../../policy/model/consumer.js';
import type { Interval } from '../../../../policy/model/interval.js';
import { attachmentTo } from '../../../../policy/plan/requests.js';
import { claimView } from '../../../api/views/claim.js';
import { podView } from '../../../api/views/consumer.js';
import { RESOURCE, SIMULATED } from '../ledger.js';

const CONTAINER = { name: SIMULATED, resources: { limits: { [RESOURCE]: '1' } } };
const POD = podView({ metadata: { namespace: SIMULATED }, spec: { containers: [CONTAINER] } }, 0) as Pod;

/** A pod that waits for a node: the owner of `claim`, or else a borrower. */
export function newPod(serial: number, now: number, count: number, claim?: Claim): Pod {
  const name = `pod-${serial}`;
  return {
    ...POD,
    key: `${SIMULATED}/${name}`,
    name,
    uid: name,
    createdAt: now,
    arrival: serial,
    units: { [RESOURCE]: count },
    claimRefs: claim && [{ name: claim.name, template: undefined }],
    borrows: !claim,
  };
}

export function newClaim(serial: number, now: number, count: number): Claim {
  const name = `claim-${serial}`;
  const metadata = { namespace: SIMULATED, name, uid: name };
  return { ...claimView({ metadata, spec: { className: SIMULATED, count } }, serial), createdAt: now };
}

/** A claim that holds on a node from now on, for `pod` or else idle. Lending goes by its last interval. */
export function holding(claim: Claim, node: string, now: number, pod?: Pod): Claim {
  const { namespace, name, uid, className, count } = claim;
  const interval: Interval = {
    id: `${uid}.0`,
    kind: 'claim',
    namespace,
    name,
    uid,
    className,
    count,
    node,
    state: pod ? 'used' : 'idle',
    start: now,
  };
  const attachedTo = pod && attachmentTo(pod, pod.uid);
  return { ...claim, phase: pod ? 'Attached' : 'Bound', node, attachedTo, intervals: [interval] };
}

export function gpusOf({ units }: Pod): number {
  return units[RESOURCE] ?? 0;
}
