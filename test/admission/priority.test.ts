import { describe, expect, test } from '@jest/globals';
import { reviewPod } from '../../src/admission/pod.js';
import { RECLAIMING_TAINT } from '../../src/api/keys.js';
import { L40S, lookup, naming, patched, rules, template, TOLERATION, TRAIN } from './given.js';

const PRIORITIES = {
  owners: { value: 1000, isDefault: false },
  urgent: { value: 2000, isDefault: false },
  ordinary: { value: 10, isDefault: true },
};
const [l40s, ...others] = lookup().classes;
const protecting = (changes = {}) =>
  lookup({
    classes: [{ ...l40s, perUnit: { cpu: 4000 }, priorityClassName: 'owners' }, ...others],
    priorityClass: (name) => PRIORITIES[name],
    ...changes,
  });
const granted = (share) => ({ claim: () => ({ className: 'l40s', count: 2, phase: 'Bound', share }) });

const container = (requests = {}, more = {}) => ({
  name: 'main',
  resources: { requests: { [L40S]: '2', cpu: '8', ...requests } },
  ...more,
});
/** As the Priority plugin hands it on. */
const pod = (spec = {}, metadata = {}) => ({
  metadata: { ...naming(TRAIN), ...metadata },
  spec: { containers: [container()], priority: 0, preemptionPolicy: 'PreemptLowerPriority', ...spec },
});
const asking = (requests) => pod({ containers: [container(requests)] });
const listening = (port, spec = {}) => pod({ containers: [container({}, { ports: [port] })], ...spec });
const avoiding = (kind) =>
  pod({ affinity: { podAntiAffinity: { [`${kind}DuringSchedulingIgnoredDuringExecution`]: [{}] } } });
const spreading = (whenUnsatisfiable) => pod({ topologySpreadConstraints: [{ whenUnsatisfiable }] });
const ownerReferences = [{ kind: 'VirtualMachineInstance', name: 'vm', uid: '1', controller: true }];
const admitted = (object, changes = {}, ruleChanges = {}) =>
  patched(object, reviewPod(object, protecting(changes), rules(ruleChanges)));

test.each([
  ['asks for just its shares', pod()],
  ['is a launcher', pod({}, { ownerReferences })],
  ["has only the cluster's default class", pod({ priorityClassName: 'ordinary', priority: 10 })],
  ['only prefers to avoid other pods', avoiding('preferred')],
  ['only prefers to spread', spreading('ScheduleAnyway')],
  ['has a port that is not on the host', listening({ containerPort: 80 })],
  [
    'is within a share that was granted before the class shrank',
    asking({ cpu: '10' }),
    granted({ cpu: 10_000 }),
  ],
])("a pod that %s gets its class's priority, and loses the old numbers", (_, object, changes = {}) => {
  const { priorityClassName, priority, preemptionPolicy } = admitted(object, changes).spec;
  expect([priorityClassName, priority, preemptionPolicy]).toEqual(['owners', undefined, undefined]);
});

test.each([
  ['has a class of its own', pod({ priorityClassName: 'urgent', priority: 2000 })],
  ['has one that we have yet to see', pod({ priorityClassName: 'new', priority: 5 })],
  ['asks for more CPU than its shares', asking({ cpu: '8001m' })],
  ['does so through its overhead', pod({ overhead: { cpu: '1m' } })],
  ['asks for memory, of which it has no share', asking({ memory: '1Mi' })],
  ['asks for more GPUs than its claims have', asking({ [L40S]: '3' })],
  ['has a claim that was granted less than the class gives now', pod(), granted({ cpu: 4000 })],
  ['has a claim that was granted no share', asking({ cpu: '0' }), granted({})],
  ['has a template claim too', pod({}, naming(TRAIN, template('l40s')))],
  ['names a missing claim too', pod({}, naming(TRAIN, { claim: 'later' }))],
  ['names no claim', pod({}, naming())],
  ['must avoid other pods', avoiding('required')],
  ['must spread', spreading('DoNotSchedule')],
  ['has a host port', listening({ containerPort: 80, hostPort: 80 })],
  ['has one in a sidecar', pod({ initContainers: [{ name: 'side', ports: [{ hostPort: 80 }] }] })],
  ["has a port on the host's network", listening({ containerPort: 80 }, { hostNetwork: true })],
  ["is a migration's target", pod({}, { ownerReferences, labels: { 'kubevirt.io/migrationJobUID': 'job' } })],
  ['has a class whose PriorityClass is missing', pod(), { priorityClass: () => undefined }],
  ['comes in observe mode', pod(), {}, { enforce: false }],
])('a pod that %s keeps its priority', (_, object, changes = {}, ruleChanges = {}) => {
  const priorityOf = ({ spec }) => [spec.priorityClassName, spec.priority, spec.preemptionPolicy];
  expect(priorityOf(admitted(object, changes, ruleChanges))).toEqual(priorityOf(object));
});

test('a second call changes nothing, after the Priority plugin has run again', () => {
  const once = admitted(pod());
  const resolved = { ...once, spec: { ...once.spec, priority: 1000 } };
  expect(reviewPod(resolved, protecting(), rules()).patch).toEqual([]);
});

describe('tolerations', () => {
  const RECLAIMING = { ...RECLAIMING_TAINT, operator: 'Exists' };

  test.each([
    ['a consumer tolerates our taint', pod(), {}, [TOLERATION, RECLAIMING]],
    ['so does one of a class with no priority', pod({}, naming(template('pair', 2))), {}, [RECLAIMING]],
    ['none does while no class has one', pod(), { classes: [l40s] }, [TOLERATION]],
    ['a raw pod never does', { ...pod(), metadata: {} }, {}, undefined],
  ])('%s', (_, object, changes, tolerations) => {
    expect(admitted(object, changes).spec.tolerations).toEqual(tolerations);
  });

  test("a migration's target gets its class's, and no gate", () => {
    const target = pod({}, { ownerReferences, labels: { 'kubevirt.io/migrationJobUID': 'job' } });
    const { spec } = admitted(target, { classes: [l40s] }, { gate: true });
    expect([spec.tolerations, spec.schedulingGates]).toEqual([[TOLERATION], undefined]);
  });
});
