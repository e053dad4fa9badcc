import { expect, test } from '@jest/globals';
import { schedule } from '../../../policy/plan/schedule.js';
import { borrower, pod } from '../../cases/consumers.js';
import { claim, HOUR, lending, node } from '../../cases/things.js';
import { earmarking, given, reclaiming } from '../given.js';
import { start } from '../requests.js';

const spare = node('n2', 1);
const fullNodes = Array.from({ length: 10 }, (_, index) => node(`full${index}`, 0));
const lentToo = [spare, borrower('c').runningOn('n2')];

test.each([
  ['has its own node taken back', [], {}, 'reclaim n1'],
  ['starts on another node', [spare], {}, 'start n2'],
  ['breaks up an empty node while those are plenty', [node('n2', 2)], {}, 'start n2'],
  ['leaves an empty node whole while those are scarce', [node('n2', 2), ...fullNodes], {}, 'reclaim n1'],
  ['takes a scarce one if its own is then empty', [spare, ...fullNodes], {}, 'start n2'],
  ['prefers its own node to evicting elsewhere', lentToo, {}, 'reclaim n1'],
  ['stays where borrowers are leaving for it', [spare, reclaiming('n1', ['a'], 'p')], {}, 'reclaim n1'],
  ['takes no earmarked node to spare a borrower', [spare, earmarking('n2', 1)], {}, 'reclaim n1'],
  ['is refused that node by filter too', [spare, earmarking('n2', 1)], { feasible: ['n2'] }, 'wait'],
  ['gives up a node that kube-scheduler will not have', [spare], { despiteOtherNodes: true }, 'reclaim n1'],
])('an owner whose hold is lent %s', (_, parts, more, expected) => {
  const owner = [claim('a').on('n1'), pod('p').with('a')];
  const world = given(lending(), node('n1', 1), borrower('b').runningOn('n1'), owner, parts);
  const { plan, reclaim } = schedule(world.cluster, start('p', more)(world));
  expect(plan ? `start ${plan.assignment.node}` : reclaim ? `reclaim ${reclaim.node}` : 'wait').toBe(
    expected,
  );
});

test.each([
  ['while other pods have its share', node('n1', 1), 'n1'],
  ['but not on a node that has failed', node('n1', 1).notReadyFor(HOUR), undefined],
])("an owner with its class's priority has its GPUs taken back %s", (_, home, expected) => {
  const world = given(
    lending({}, { perUnit: { cpu: '2' }, priorityClassName: 'owner' }),
    home.having({ cpu: 2 }),
    pod('hog').needing({ cpu: '2' }).runningOn('n1'),
    borrower('b').runningOn('n1'),
    claim('a').on('n1').granted({ cpu: '2' }),
    pod('p').with('a').needing({ cpu: '2' }).inPriorityClass('owner'),
  );
  expect(schedule(world.cluster, start('p')(world)).reclaim?.node).toBe(expected);
});
