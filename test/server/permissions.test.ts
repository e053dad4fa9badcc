import { expect, test } from '@jest/globals';
import { ApiError } from '../../src/kube/api.js';
import { askMayEvict, followMayEvict } from '../../src/server/permissions.js';
import { virtualRuntime } from '../support/runtime.js';

const BOTH = ['delete pods', 'patch pods/status'];

/** With no `rights`, it cannot be reached. */
function authorizer(rights?: string[]) {
  const api = {
    rights,
    async create(_kind, { spec: { resourceAttributes: asked } }) {
      if (!api.rights) throw new ApiError(503, '', 'not now');
      const right = `${asked.verb} ${[asked.resource, asked.subresource].filter(Boolean).join('/')}`;
      return { status: { allowed: api.rights.includes(right) } };
    },
  };
  return api;
}

test.each([
  [BOTH, true],
  [['delete pods'], false],
  [['patch pods/status'], false],
  [undefined, undefined],
])('with the rights %j the answer is %s', async (rights, expected) => {
  expect(await askMayEvict(authorizer(rights), virtualRuntime())).toBe(expected);
});

test('the first answer is told at once, a failed review keeps it, and a change is noticed', async () => {
  const [api, runtime, told] = [authorizer(), virtualRuntime(), []];
  const following = followMayEvict(api, runtime, true, (allowed) => told.push(allowed));
  expect(told).toEqual([true]);
  await runtime.clock.advance(120_000);
  expect(told).toEqual([true]);
  api.rights = [];
  await runtime.clock.advance(5000);
  expect(told).toEqual([true, false]);
  api.rights = BOTH;
  await runtime.clock.advance(90_000);
  expect(told).toEqual([true, false, true]);
  runtime.stop();
  await following;
  expect(runtime.clock.pending).toBe(0);
});
