import { expect, test } from '@jest/globals';
import { requirementsOf } from '../../../policy/model/node-rules.js';

const is = (key, value) => ({ key, operator: 'In', values: [value] });

test.each([
  [{}, []],
  [{ rack: 'r1', role: '' }, [is('rack', 'r1'), is('role', '')]],
])('the selector %j requires each of its labels', (selector, requirements) => {
  expect(requirementsOf(selector)).toEqual(requirements);
});
