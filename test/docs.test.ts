import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { packagePath } from '../src/runtime/package.js';

const PAGES = [
  ...readdirSync(packagePath()),
  ...readdirSync(packagePath('docs')).map((file) => `docs/${file}`),
].filter((file) => file.endsWith('.md'));

const proseOf = (file: string) => readFileSync(file, 'utf8').replace(/```.*?```/gs, '');

/** As GitHub makes them from headings. */
const anchorsOf = (file: string) =>
  [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between the pages leads to a file and a heading that exist', () => {
  const broken = PAGES.flatMap((page) => {
    const here = packagePath(page);
    const links = [...proseOf(here).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    return links.flatMap(([link, path, anchor]) => {
      const file = path ? resolve(dirname(here), path) : here;
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${page}: ${link}`;
    });
  });
  expect(broken).toEqual([]);
});

test('the index leads to every page', () => {
  const index = readFileSync(packagePath('docs/README.md'), 'utf8');
  const pages = readdirSync(packagePath('docs')).filter(
    (file) => file.endsWith('.md') && file !== 'README.md',
  );
  expect(pages.filter((page) => !index.includes(`](${page})`))).toEqual([]);
});
