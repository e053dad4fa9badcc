import { beforeAll, describe, expect, test } from '@jest/globals';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { Build } from './build.js';
import { fixture, missing, RELEASES } from './fixtures.js';
import { chartSurface, commandSurface, crdSurface, defaultValues, leavesOf } from './static-surface.js';

const build = new Build();
beforeAll(() => findProgram('helm'), 600_000);

describe.each(RELEASES)('of release %s', (release) => {
  test("every command, flag, default and variable is kept, and the keys of simulate's JSON", async () => {
    expect(missing(fixture(release, 'commands'), await commandSurface(build))).toEqual([]);
  });

  test('every field of the CRDs is kept, with its type and its values', async () => {
    expect(missing(fixture(release, 'crds'), await crdSurface(build))).toEqual([]);
  });

  test('every chart value keeps its default', () => {
    const now = defaultValues(build);
    for (const [path, value] of leavesOf(fixture(release, 'values'))) expect(now).toHaveProperty(path, value);
  });

  test('the chart takes the values, at their defaults and changed, and renders what it did', async () => {
    expect(missing(fixture(release, 'chart'), await chartSurface(build, release))).toEqual([]);
  });
});
