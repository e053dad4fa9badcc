import { expect, test } from '@jest/globals';
import { reviewPod } from '../../src/admission/pod.js';
import { LABEL } from '../../src/api/keys.js';
import { L40S, lookup, naming, patched, rules, template, TRAIN } from './given.js';

const DAY = 86_400;
const LIMITED = { maxDuration: 3_600_000, turnaround: 10_000 };

const pod = (metadata, seconds = DAY, more = {}) => ({
  metadata,
  spec: {
    terminationGracePeriodSeconds: seconds,
    containers: [{ name: 'a', resources: { limits: { [L40S]: '2' } }, ...more }],
  },
});

/** `claim` is what differs in `train`, and `booking` is of its class. */
function admitted(object, { claim = {}, booking = {}, accessUntil = undefined, enforce = true } = {}) {
  const train = { className: 'l40s', count: 2, phase: 'Bound', asked: { count: 2 }, ...claim };
  const known = lookup({
    accessUntil,
    classes: lookup().classes.map((offer) => (offer.name === 'l40s' ? { ...offer, booking } : offer)),
    claim: (name) => (name === 'train' ? train : undefined),
  });
  const once = patched(object, reviewPod(object, known, rules({ enforce })));
  expect(reviewPod(once, known, rules({ enforce })).patch).toEqual([]);
  return once;
}

const graceOf = ({ metadata, spec }) => [
  spec.terminationGracePeriodSeconds,
  metadata.labels?.[LABEL.maxGrace],
];
const [UNCAPPED, BY_DEFAULT, BY_CLASS] = [
  [DAY, undefined],
  [300, '300'],
  [10, '10'],
];

test.each([
  ['a claim with no end', [TRAIN], {}, UNCAPPED],
  ['a claim with an end', [TRAIN], { claim: { until: 1 } }, BY_DEFAULT],
  ['a claim that asks for an end', [TRAIN], { claim: { asked: { endsAt: 1 } } }, BY_DEFAULT],
  ['a claim that asks for a duration', [TRAIN], { claim: { asked: { duration: 1 } } }, BY_DEFAULT],
  ['a trial', [TRAIN], { accessUntil: 1 }, BY_DEFAULT],
  ['a trial, in two classes', [template('pair'), TRAIN], { accessUntil: 1, booking: LIMITED }, BY_CLASS],
  ['a template', [template('l40s', 2)], {}, UNCAPPED],
  ['a template of a class with a longest term', [template('l40s', 2)], { booking: LIMITED }, BY_CLASS],
  ['a hold from before its class had one', [TRAIN], { booking: LIMITED }, UNCAPPED],
  ['an order that will need an end', [TRAIN], { claim: { phase: 'Pending' }, booking: LIMITED }, BY_CLASS],
  ['a claim to come', [{ claim: 'later' }], {}, UNCAPPED],
  ['a claim to come, which may need an end', [{ claim: 'later' }], { booking: LIMITED }, BY_CLASS],
  ['a claim to come, in a trial', [{ claim: 'later' }], { accessUntil: 1 }, BY_DEFAULT],
  ['observe mode', [TRAIN], { claim: { until: 1 }, enforce: false }, UNCAPPED],
])('the grace of a pod with %s', (_name, entries, given, expected) => {
  expect(graceOf(admitted(pod(naming(...entries)), given))).toEqual(expected);
});

test('a shorter grace is kept, and the label is ours whatever the pod came with', () => {
  const restored = pod({ ...naming(TRAIN), labels: { [LABEL.maxGrace]: '99999' } }, 30);
  expect(graceOf(admitted(restored, { accessUntil: 1 }))).toEqual([30, '300']);
  expect(graceOf(admitted(restored))).toEqual([30, undefined]);
});

test("a migration's target is capped too", () => {
  const target = pod({ ...naming(TRAIN), labels: { [LABEL.migrationTarget]: '1' } });
  expect(graceOf(admitted(target, { accessUntil: 1 }))).toEqual(BY_DEFAULT);
});

test("so is a probe's own grace", () => {
  const probes = { livenessProbe: { terminationGracePeriodSeconds: DAY }, startupProbe: {} };
  const [container] = admitted(pod(naming(TRAIN), 30, probes), { accessUntil: 1 }).spec.containers;
  expect([container.livenessProbe, container.startupProbe]).toEqual([
    { terminationGracePeriodSeconds: 300 },
    {},
  ]);
});
