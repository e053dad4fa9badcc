import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { OVERDUE_FACTOR } from '../../policy/queue/earmarks.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { survey } from '../../src/insight/survey.js';
import { explanationText } from '../../src/insight/text/explanation.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import { packagePath } from '../../src/runtime/package.js';
import { claim, namespace, node, pod } from '../../src/sandbox/builders.js';
import { held } from './fleet.js';
import { given } from './given.js';
import { rawOn, reserving } from './racks.js';

let ask, core;

beforeAll(async () => {
  let world;
  ({ ask, core, world } = await given([
    ...[reserving(), node('n1', 4), namespace('rival'), rawOn('endless', 1, 'n1', 'rival')],
    claim('big', 4, { namespace: 'rival' }),
  ]));
  world.seed(claim('small'), pod('late', { gpus: 1 }));
  await world.clock.advance(60_000);
});

test('the holder is told its nodes, and what it waits for there', () => {
  expect(explanationText(ask('claim/big', { namespace: 'rival' }), plain)).toContain(
    [
      'It is number 1 in the queue of its class.',
      'It has an earmark on n1, where 3 of the 4 GPUs that it needs are free.',
      '',
      'EARMARKED   NAMESPACE   WAITS-FOR     GPUS',
      'n1          rival       pod/endless   1',
    ].join('\n'),
  );
});

test.each([
  ['claim/small', {}, 2],
  ['pod/late', {}, 3],
  [undefined, { class: 'l40s' }, undefined],
  [undefined, { class: 'l40s', replicas: '2' }, undefined],
])('%s %j is behind it, and hears no name', (object, order, position) => {
  const answer = ask(object, order);
  expect(answer).toMatchObject({ reason: 'Earmarked', nodes: [{ reason: 'Earmarked', nodes: ['n1'] }] });
  expect(answer.queuePosition).toBe(position);
  expect(JSON.stringify(answer)).not.toMatch(/rival|big|endless/);
});

test('the report and the metrics have it', async () => {
  const nodes = [{ name: 'n1', count: 4, free: 3 }];
  expect(survey(core).earmarks).toMatchObject([{ object: 'claim/big', spare: false, overdue: true, nodes }]);
  expect(survey(core, { namespace: 'default' }).earmarks).toEqual([]);
  const text = statusText(survey(core), false, plain);
  expect(text).toMatch(/^rival +claim\/big +l40s +Order +3\/4 +60s +n1$/m);
  expect(text).toMatch(/^default +claim\/small +60s +Earmarked +2 /m);
  const metrics = await createMetrics(core).scrape();
  const value = (name) => Number(new RegExp(`^gpu_ledger_${name}{class="l40s"} (.*)$`, 'm').exec(metrics)[1]);
  expect(['earmarked_units', 'earmark_age_seconds', 'reserve_after_seconds'].map(value)).toEqual([4, 60, 5]);
});

test('the alert has the factor of the policy', () => {
  expect(readFileSync(packagePath('manifests', 'chart', 'files', 'alerts.yaml'), 'utf8')).toContain(
    `>= ${OVERDUE_FACTOR} * max by (class) (gpu_ledger_reserve_after_seconds)`,
  );
});

test('a drain loses no hold whose only other room is earmarked', async () => {
  const { ask, core } = await given([
    ...[reserving(), node('n1', 4), node('n2', 2), rawOn('endless', 2, 'n1')],
    ...[held('idle', 2, 'n2'), claim('big', 4)],
  ]);
  expect(survey(core).earmarks).toMatchObject([{ nodes: [{ name: 'n1' }] }]);
  expect(ask('node/n2')).toMatchObject({ safe: true, rows: [{ fate: 'move', to: 'n1' }] });
});
