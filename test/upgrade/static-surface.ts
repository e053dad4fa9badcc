// What a build offers with no cluster: its commands, its CRDs and its chart.
import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { run } from '../e2e/support/run.js';
import type { Build } from './build.js';
import { type Fact, fixture, shapeOf, surfaceOf } from './fixtures.js';

function flagsIn(help: string) {
  const entries = help.replace(/\n {4,}/g, ' ').matchAll(/^ {2}(?:(-\w), )?--([\w-]+)( [<[]\S+)?(.*)/gm);
  return [...entries]
    .filter(([, , name]) => name !== 'help')
    .map(([, short, name, value, text]) => ({
      name,
      short,
      takesValue: value !== undefined,
      variable: `GPU_LEDGER_${name.toUpperCase().replaceAll('-', '_')}`,
      // A default of several words is prose, which may be reworded.
      fallback: /default: "?([^\s"]+?)"?(?:, env: \w+)?\)/.exec(text)?.[1],
      choices: JSON.parse(`[${/choices: ("\w+"(?:, "\w+")*)/.exec(text)?.[1] ?? ''}]`) as string[],
    }));
}

/** A variable is read if the help names it while it is set, or if its value is refused by name. */
async function variablesRead(build: Build, command: string, flags: ReturnType<typeof flagsIn>) {
  const read: string[] = [];
  const values = Object.fromEntries(
    flags
      .filter((flag) => flag.takesValue)
      .map((flag) => [flag.variable, flag.fallback ?? flag.choices[0] ?? '1']),
  );
  for (;;) {
    const { stdout, stderr } = await build.run([command, '--help'], values);
    read.push(...((stdout + stderr).match(/GPU_LEDGER_\w+/g) ?? []));
    const refused = Object.keys(values).find((variable) => stderr.includes(`'${variable}'`));
    if (!refused) break;
    delete values[refused];
  }
  const required = command === 'scheduler-config' ? ['--url', 'http://127.0.0.1:8888'] : [];
  for (const { variable } of flags.filter((flag) => !flag.takesValue)) {
    const { stderr } = await build.run([command, ...required], { [variable]: 'neither' });
    if (stderr.includes(variable)) read.push(variable);
  }
  return read;
}

async function flagFacts(build: Build, command: string): Promise<Fact[]> {
  const flags = flagsIn((await build.run([command, '--help'])).stdout);
  const read = await variablesRead(build, command, flags);
  return flags.flatMap(({ name, short, takesValue, variable, fallback, choices }) => {
    const words = [
      takesValue ? 'value' : 'switch',
      short,
      fallback && `default=${fallback}`,
      ...choices.map((choice) => `choice=${choice}`),
      read.includes(variable) && variable,
    ];
    return words.filter(Boolean).map((word): Fact => [`${command} --${name}`, word]);
  });
}

export async function commandSurface(build: Build) {
  const { stdout } = await build.run(['--help']);
  const listed = stdout.slice(stdout.indexOf('Commands:')).matchAll(/^ {2}(?!help)([\w-]+)/gm);
  const commands = [...listed].map(([, name]) => name);
  const simulation = await build.run(['simulate', '--nodes=4', '--orders=200', '-o', 'json']);
  return surfaceOf([
    ...[...commands, ...flagsIn(stdout).map(({ name }) => `--${name}`)].map((word): Fact => [
      'gpu-ledger',
      word,
    ]),
    ...(await Promise.all(commands.map((command) => flagFacts(build, command)))).flat(),
    ...shapeOf('simulate -o json', JSON.parse(simulation.stdout)),
  ]);
}

/** Calls `visit` with each schema that has fields, the outermost first. */
export function eachObjectSchema(crd, visit: (subject: string, schema) => void) {
  const walk = (prefix: string, path: string, schema) => {
    if (schema.properties) visit(`${prefix} ${path || '.'}`, schema);
    for (const [key, child] of Object.entries(schema.properties ?? {})) walk(prefix, `${path}.${key}`, child);
    if (schema.items) walk(prefix, `${path}[]`, schema.items);
  };
  for (const { name, schema } of crd.spec.versions)
    walk(`${crd.spec.names.kind}/${name}`, '', schema.openAPIV3Schema);
}

export async function crdSurface(build: Build) {
  const facts: Fact[] = [];
  for (const crd of await build.crds()) {
    eachObjectSchema(crd, (subject, { properties }) => {
      for (const [key, field] of Object.entries(properties)) {
        facts.push([subject, `${key}:${field.type ?? 'any'}`]);
        for (const value of field.enum ?? []) facts.push([subject, `${key}=${value}`]);
      }
    });
  }
  return surfaceOf(facts);
}

export const defaultValues = (build: Build) => parse(readFileSync(`${build.chart}/values.yaml`, 'utf8'));

/** Chart values by dotted path. A list or an empty map is one value. */
export function leavesOf(values: object, prefix = ''): [path: string, value: unknown][] {
  return Object.entries(values).flatMap(([key, value]) =>
    value && typeof value === 'object' && !Array.isArray(value) && Object.keys(value).length > 0
      ? leavesOf(value, `${prefix}${key}.`)
      : [[prefix + key, value]],
  );
}

/** The objects and container arguments that a release's values give, and which `old-` texts get through. */
export async function chartSurface(build: Build, release: string) {
  const helm = await findProgram('helm');
  const changed = fixture(release, 'changed-values');
  const cases = {
    defaults: fixture(release, 'values'),
    changed,
    // The scheduler's other values only count while it is bundled.
    bundled: { ...changed, scheduler: { ...changed.scheduler, mode: 'bundled' } },
  };
  const facts: Fact[] = [];
  for (const [name, values] of Object.entries(cases)) {
    const args = ['template', 'gpu-ledger', build.chart, '-n', 'gpu', '-f', '-', '--kube-version=1.34.3'];
    const { code, stdout, stderr } = await run(helm, args, { input: JSON.stringify(values) });
    if (code !== 0) throw new Error(`the chart refuses the ${name} values: ${stderr}`);
    for (const object of parseAllDocuments(stdout).map((document) => document.toJS())) {
      if (!object) continue;
      const { kind, metadata, spec } = object;
      if (name === 'bundled' && !metadata.name.includes('scheduler')) continue;
      facts.push([`${name} ${kind}`, metadata.name]);
      const pod = spec?.template?.spec;
      const texts = JSON.stringify(object).match(/(?<![\w-])old-[a-z-]+/g) ?? [];
      for (const word of [...(pod?.containers.flatMap(({ args = [] }) => args) ?? []), ...texts])
        facts.push([`${name} ${kind} ${metadata.name}`, word]);
      if (spec?.replicas) facts.push([`${name} ${kind} ${metadata.name}`, `replicas=${spec.replicas}`]);
    }
  }
  return surfaceOf(facts);
}
