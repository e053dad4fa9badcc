import { expect, test } from '@jest/globals';
import { reviewPod } from '../../src/admission/pod.js';
import { nameVmClaims } from '../../src/admission/vm-claims.js';
import { reviewVmi } from '../../src/admission/vmi.js';
import { ANNOTATION, LABEL } from '../../src/api/keys.js';
import { BORROWING, claim, pod, vmi } from '../../src/sandbox/builders.js';
import { L40S, lookup, patched, rules, TOLERATION } from './given.js';

const DAY = 86_400;
const borrower = (more = {}) =>
  pod('b', { gpus: 1, ...BORROWING, spec: { terminationGracePeriodSeconds: DAY }, ...more });

/** `notices` has the seconds of each class that lends. */
function lending(notices: Record<string, number>, more = {}) {
  const classes = lookup().classes.map((offer) => ({
    ...offer,
    priorityClassName: 'owner',
    lending: notices[offer.name] ? { afterIdle: 0, notice: notices[offer.name] * 1000 } : undefined,
  }));
  return lookup({ classes, ...more });
}

test("a borrower is routed and tolerates its class's taints, but not ours; a second call does nothing", () => {
  const [known, all] = [lending({ l40s: 5 }), rules({ gate: true, scheduler: 'ours' })];
  const once = patched(borrower(), reviewPod(borrower(), known, all));
  expect(once.spec).toEqual({
    ...borrower().spec,
    schedulerName: 'ours',
    tolerations: [TOLERATION],
    terminationGracePeriodSeconds: 5,
  });
  const again = reviewPod(once, known, all);
  expect([again.patch, again.warnings]).toEqual([[], []]);
});

test.each([
  ['the notice, also above the default', { l40s: 120 }, 120],
  ['the shorter of two classes with its resource', { l40s: 20, pair: 10, a100: 1 }, 10],
  ['the default notice while no class lends', {}, 30],
])('its grace is capped to %s', (_name, notices, seconds) => {
  const object = borrower({ labels: { [LABEL.maxGrace]: String(DAY) } });
  const { metadata, spec } = patched(object, reviewPod(object, lending(notices), rules()));
  expect([spec.terminationGracePeriodSeconds, metadata.labels[LABEL.maxGrace]]).toEqual([
    seconds,
    `${seconds}`,
  ]);
});

test.each([
  [lending({ a100: 5 }), `no GPUClass lends ${L40S}`],
  [lending({ l40s: 5 }, { mayBorrow: false }), `${LABEL.mayBorrow}=true on namespace acme`],
])('one that will wait is told why', (known, reason) => {
  expect(reviewPod(borrower(), known, rules()).warnings).toEqual([expect.stringContaining(reason)]);
});

test('a pod without GPUs is left alone, as is any in observe mode', () => {
  expect(reviewPod(borrower({ gpus: {} }), lending({}), rules())).toEqual({ patch: [] });
  expect(reviewPod(borrower(), lending({}), rules({ enforce: false }))).toEqual({ patch: [] });
});

test('naming a claim is the reason given, whatever else is wrong with it', () => {
  const options = { ...BORROWING, claims: ['absent'] };
  expect(reviewPod(pod('b', options), lookup(), rules()).refusal).toContain('a borrower names no claim');
  expect(reviewVmi(vmi('b', options), lookup(), rules()).refusal).toContain('a borrower names no claim');
});

test('a VM that a claim names cannot borrow', () => {
  const claims = [claim('a', 1, { annotations: { [ANNOTATION.vm]: 'b' } })];
  expect(nameVmClaims(vmi('b', BORROWING), claims, 0).refusal).toContain('a GPUClaim names this VM');
  expect(nameVmClaims(vmi('other', BORROWING), claims, 0)).toEqual({});
});
