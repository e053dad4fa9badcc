import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { command } from '../../../src/cli/commands/serve.js';
import { packagePath } from '../../../src/runtime/package.js';
import { checkFlags } from '../../../src/cli/serve/check-flags.js';
import type { ServeFlags } from '../../../src/cli/serve/flags.js';
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';

const TLS = '--tls-listen :8443 --tls-cert-file c --tls-key-file k';

function parse(line: string): ServeFlags {
  const serve = command()
    .exitOverride()
    .configureOutput({ writeErr: () => undefined });
  serve.parseOptions(line.split(' '));
  checkFlags(serve.opts());
  return serve.opts();
}

test('with no flags, the settings are the defaults', () => {
  const flags = parse('');
  expect(flags).toMatchObject({ listen: { host: '127.0.0.1', port: 8888 }, maxBody: 128 * 2 ** 20 });
  for (const [name, value] of Object.entries(DEFAULT_SETTINGS))
    expect([name, flags[name]]).toEqual([name, value]);
});

test('every setting has a flag', () => {
  const flags = parse(
    '--strict-budgets --raw-gpus forbidden ' +
      '--mode observe --managed-resources a.io/x,a.io/y --default-budget 0 --lost-grace 1s --attachment-grace 2s ' +
      '--refusal-grace 3s --stale-after 4s --no-compaction --no-narrow-filter --guard-scale-down --evictions --usage-monitor m ' +
      '--history-retention 30d --history-daily-limit 5',
  );
  for (const [name, value] of Object.entries(DEFAULT_SETTINGS))
    expect([name, flags[name]]).not.toEqual([name, value]);
  expect(flags).toMatchObject({ managedResources: ['a.io/x', 'a.io/y'], defaultBudget: 0, lostGrace: 1000 });
});

test.each([
  ['https://[10.0.0.5]:8443', 'https://10.0.0.5:8443'],
  ['https://fd00::5:8443', 'https://[fd00::5]:8443'],
  ['https://[fd00::5]:8443', 'https://[fd00::5]:8443'],
  ['http://localhost:8888/', 'http://localhost:8888'],
])('--advertise-url %s is %s', (given, advertiseUrl) => {
  expect(parse(`${TLS} --client-ca a --leader-elect --advertise-url ${given}`)).toMatchObject({
    advertiseUrl,
  });
});

test.each([
  ['--listen :8888', '--insecure'],
  ['--listen 10.0.0.5:8888', '--insecure'],
  ['--max-body 0', '--max-body'],
  ['--max-body 1Gi', '--max-body'],
  ['--lease-duration 1500ms', '--lease-duration'],
  ['--managed-resources cpu', '--managed-resources'],
  ['--usage-monitor a.b', '--usage-monitor'],
  ['--advertise-url 10.0.0.5:8443', '--advertise-url'],
  ['--tls-listen :8443', '--tls-cert-file'],
  ['--client-ca a', '--tls-listen'],
  [`${TLS} --client-names scheduler`, '--client-ca'],
  [`${TLS} --leader-elect`, '--client-ca'],
  [`${TLS} --client-ca a --leader-elect`, '--advertise-url'],
  ['--listen :8888 --insecure --leader-elect', '--advertise-url'],
  ['--leader-elect --advertise-url http://10.0.0.5:8888', '--insecure'],
])('%s is refused, naming %s', (line, flag) => {
  expect(() => parse(line)).toThrow(flag);
});

test.each(['--listen [::1]:0', '--listen :8888 --insecure', '--leader-elect', TLS])(
  '%s is enough',
  (line) => {
    expect(() => parse(line)).not.toThrow();
  },
);

test('the manual has every flag', () => {
  const manual = readFileSync(packagePath('docs/configuration.md'), 'utf8');
  expect(command().options.filter(({ long }) => !new RegExp(`\`${long}[\` ]`).test(manual))).toEqual([]);
});
