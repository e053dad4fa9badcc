import { expect, test } from '@jest/globals';
import {
  consumerAt,
  consumersNaming,
  currentPod,
  hasStarted,
  isReplaceable,
  isRunning,
  isStarting,
  vmiOf,
  vmOf,
} from '../../../policy/claim/consumers.js';
import { launcher, pod, rawPod, vm, vmi } from '../../cases/consumers.js';
import { ACME, claim, givenUid } from '../../cases/things.js';
import {
  attachedTo,
  boundTo,
  deleting,
  finished,
  given,
  listingNoPod,
  migrationTarget,
  names,
  pinnedTo,
} from '../given.js';

const v = () => vmi('v').with('a');
const l = (name) => launcher(name, 'v');
const covering = (name) => claim('a').on('n1').set(attachedTo('vmi/v', name));

test.each([
  ['the oldest that it lists', [v(), l('x'), l('y')], 'x'],
  ['none that it does not list', [v().set(listingNoPod), l('x')], undefined],
  ['unless its claims cover that one', [covering('x'), v().set(listingNoPod), l('x')], 'x'],
  ['a covered one before an older one', [covering('y'), v(), l('x'), l('y')], 'y'],
  [
    'a bound one before both, even as it is deleted',
    [covering('x'), v(), l('x'), l('y').set(boundTo('n1')).set(deleting)],
    'y',
  ],
  ['none that is deleted while it waits', [v(), l('x').set(deleting), l('y')], 'y'],
  ['none that has finished', [v(), l('x').set(boundTo('n1')).set(finished), l('y')], 'y'],
  ["no migration's target", [v(), l('x').set(migrationTarget)], undefined],
  ['none in another namespace', [v(), l('x').of('other')], undefined],
])("a VMI's current pod is %s", (_, things, name) => {
  const world = given(things);
  expect(currentPod(world.cluster, world.consumer('v'))?.name).toBe(name);
});

test.each([
  ['a pod that waits', [pod('v').with('a')], 'starting'],
  ['a pod that is pinned', [pod('v').with('a').set(pinnedTo('n1'))], 'starting'],
  ['a pod that is bound', [pod('v').with('a').runningOn('n1')], 'started running'],
  ['a pod that has finished', [pod('v').with('a').runningOn('n1').set(finished)], ''],
  ['a VMI with no pod', [v()], 'starting'],
  ['a VMI that is deleted first', [v().set(deleting)], ''],
  ['a VMI whose pod is bound', [v(), l('x').set(boundTo('n1'))], 'started'],
  ['a VMI that runs', [v().runningOn('n1')], 'started running'],
  [
    'a VMI that runs in a pod we have not seen',
    [v().set({ status: { phase: 'Running' } })],
    'started running',
  ],
])('how far it has got: %s', (_, things, expected) => {
  const world = given(things);
  const [{ cluster }, it] = [world, world.consumer('v')];
  const states = [
    isStarting(cluster, it) && 'starting',
    hasStarted(cluster, it) && 'started',
    isRunning(it) && 'running',
  ];
  expect(states.filter(Boolean).join(' ')).toBe(expected);
});

test.each([
  [{ kind: 'vmi', uid: givenUid('VirtualMachineInstance', 'v') }, ACME, 'vmi'],
  [{ kind: 'pod', uid: undefined }, ACME, 'pod'],
  [{ kind: 'vmi', uid: 'earlier' }, ACME, undefined],
  [{ kind: 'vmi', uid: undefined }, 'default', undefined],
])('the reference %j in %s finds: %s', (ref, scope, kind) => {
  expect(consumerAt(given(v(), rawPod('v')).cluster, scope, { name: 'v', ...ref })?.kind).toBe(kind);
});

test.each([
  ['a launcher', l('x'), 'v'],
  ["a migration's target", l('x').set(migrationTarget), undefined],
  ['a plain pod', rawPod('x'), undefined],
])('the VMI of %s', (_, thing, name) => {
  const world = given(v(), thing);
  expect(vmiOf(world.cluster, world.pod('x'))?.name).toBe(name);
});

test('VMIs and plain pods name a claim, and it belongs to the oldest VM that does', () => {
  const { cluster } = given(vm('old').with('a'), vm('new').with('a'), v(), l('x'), pod('p').with('a'));
  expect(names(consumersNaming(cluster, `${ACME}/a`))).toEqual(['v', 'p']);
  expect(vmOf(cluster, `${ACME}/a`)?.name).toBe('old');
});

test.each([
  [{ runStrategy: 'Always' }, true],
  [{ runStrategy: 'RerunOnFailure' }, true],
  [{ runStrategy: null, running: true }, true],
  [{ runStrategy: 'Once' }, false],
  [{ runStrategy: 'Manual' }, false],
])('whether KubeVirt would replace the VMI of a VM with %j', (spec, verdict) => {
  const world = given(vm('v').with('a').set({ spec }), v());
  expect(isReplaceable(world.cluster, world.consumer('v'))).toBe(verdict);
});

test.each([
  ['young', 'young'],
  ['absent', undefined],
])('a claim that is annotated for the VM %s belongs to %s', (only, name) => {
  const { cluster } = given(claim('a').onlyFor(only), vm('old').with('a'), vm('young').with('a'));
  expect(vmOf(cluster, `${ACME}/a`)?.name).toBe(name);
});
