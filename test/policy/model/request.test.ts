import { expect, test } from '@jest/globals';
import { claimsOf, memberOf } from '../../../policy/model/request.js';
import { claim } from '../../cases/things.js';
import { given } from '../given.js';

test('a member is what its claim is granted, and one that has yet to be made has no claim', () => {
  const granted = claim('a', 4)
    .on('n1')
    .set({ status: { allocation: { count: 2 } } });
  const a = given(granted).claim('a');
  expect(memberOf(a)).toMatchObject({ name: 'a', className: 'l40s', count: 2, claim: a });
  expect(claimsOf([{ ...memberOf(a), claim: undefined }, memberOf(a)])).toEqual([a]);
});
