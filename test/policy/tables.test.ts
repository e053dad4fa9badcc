import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from '@jest/globals';

const POLICY = new URL('../../policy/', import.meta.url);
const testOf = (file) => file.replace(/\.ts$/, '.test.ts');

test('each file of policy/ that exports a function has a test file at the same path here', async () => {
  const withFunctions: string[] = [];
  for (const file of readdirSync(POLICY, { recursive: true, encoding: 'utf8' })) {
    if (!file.endsWith('.ts')) continue;
    const exported = Object.values(await import(`../../policy/${file}`));
    if (exported.some((value) => typeof value === 'function')) withFunctions.push(file);
  }
  expect(withFunctions).toContain('plan/schedule.ts');
  expect(withFunctions.filter((file) => !existsSync(new URL(testOf(file), import.meta.url)))).toEqual([]);
});
