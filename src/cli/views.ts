// What `status`, `explain` and `doctor` share: where they read, and how they print.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { stringify } from 'yaml';
import { type Paint, paintFor } from '../insight/text/layout.js';
import type { ServerFlags } from './cluster/credentials.js';
import { withClusterFlags } from './flags.js';
import { UsageError } from './flags.js';

export interface ViewFlags extends ServerFlags {
  readonly url?: URL;
  readonly namespace?: string;
  readonly output?: string;
}

function serverUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new InvalidArgumentError('Write a URL such as http://127.0.0.1:8888.');
  return url;
}

export function withSourceFlags(command: Command): Command {
  return withClusterFlags(command)
    .option('--url <url>', 'ask this running server instead of the cluster', serverUrl)
    .option(
      '--token <token>',
      "for --url (default: the kubeconfig's); ps shows it, so prefer GPU_LEDGER_TOKEN",
    )
    .option('--token-file <file>', 'for --url: a file with the bearer token')
    .option(
      '--certificate-authority <file>',
      "for --url: its CA (default: the system's, or the kubeconfig's)",
    )
    .option('--tls-server-name <name>', "for --url: the name in its certificate, if not the URL's")
    .hook('preAction', requireUrl);
}

/** Without a server to ask, the answer would come with the kubeconfig's rights and not with the token's. */
function requireUrl(command: Command): void {
  const typed = command.options.find(
    (option) =>
      option.description.startsWith('for --url') &&
      command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (typed && command.getOptionValue('url') === undefined) throw new UsageError(`${typed.long} needs --url`);
}

export function outputFlag(...others: string[]): Option {
  return new Option('-o, --output <format>', 'output format').choices(['json', 'yaml', ...others]);
}

export function show(value: unknown, { output }: ViewFlags, asText: (paint: Paint) => string): void {
  if (output === 'json') process.stdout.write(`${JSON.stringify(value, undefined, 2)}\n`);
  else if (output === 'yaml')
    process.stdout.write(stringify(value, { version: '1.1', aliasDuplicateObjects: false }));
  else process.stdout.write(asText(paintFor(process.stdout, process.env)));
}
