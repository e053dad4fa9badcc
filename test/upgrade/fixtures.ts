// Each folder of releases/ holds what one release stored and offered. capture.ts writes it.
import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { packagePath } from '../../src/runtime/package.js';

export const RELEASES = readdirSync(packagePath('test', 'upgrade', 'releases'));

export const fixturePath = (release: string, name: string) =>
  packagePath('test', 'upgrade', 'releases', release, `${name}.yaml`);

export const fixture = (release: string, name: string) =>
  parse(readFileSync(fixturePath(release, name), 'utf8'));

/** What users can rely on, as words by subject: `'serve --mode': 'value default=enforce'`. */
export type Surface = Record<string, string>;

export type Fact = [subject: string, word: string];

export function surfaceOf(facts: Fact[]): Surface {
  const words: Record<string, Set<string>> = {};
  for (const [subject, word] of facts) (words[subject] ??= new Set()).add(word);
  return Object.fromEntries(Object.entries(words).map(([subject, set]) => [subject, [...set].join(' ')]));
}

/** What the old surface has and the new one lacks. Additions do not count. */
export function missing(old: Surface, now: Surface): string[] {
  return Object.entries(old).flatMap(([subject, words]) => {
    const kept = now[subject]?.split(' ') ?? [];
    return words.split(' ').flatMap((word) => (kept.includes(word) ? [] : `${subject}: ${word}`));
  });
}

/** The key paths and types of a JSON value. A key that is a resource name is written `*`. */
export function shapeOf(subject: string, value: unknown, path = ''): Fact[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => shapeOf(subject, item, `${path}[]`));
  return Object.entries(value).flatMap(([name, child]): Fact[] => {
    const key = name.includes('/') ? '*' : name;
    const types = Array.isArray(child)
      ? ['list', ...child.map((item) => `${typeof item}[]`)]
      : [typeof child];
    return [
      ...types
        .filter((type) => child !== null && type !== 'object[]')
        .map((type): Fact => [`${subject} ${path || '.'}`, `${key}:${type}`]),
      ...shapeOf(subject, child, `${path}.${key}`),
    ];
  });
}
