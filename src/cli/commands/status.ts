import type { Command } from 'commander';
import type { Report } from '../../insight/report.js';
import { withCluster } from '../cluster/session.js';
import { askServer, ledgerOf } from '../cluster/source.js';
import { survey } from '../../insight/survey.js';
import { statusText } from '../../insight/text/status.js';
import { dnsLabel, objectName } from '../names.js';
import { Subcommand } from '../subcommand.js';
import { outputFlag, show, type ViewFlags, withSourceFlags } from '../views.js';

interface Flags extends ViewFlags {
  readonly node?: string;
  readonly class?: string;
}

export function command(): Command {
  return withSourceFlags(new Subcommand('status'))
    .description('Show who has which GPUs, and what waits.')
    .option('-n, --namespace <name>', 'only this namespace (default: all)', dnsLabel)
    .option('--node <name>', 'only this node', objectName)
    .option('--class <name>', 'only this class', dnsLabel)
    .addOption(outputFlag('wide'))
    .action(async (flags: Flags) => {
      const narrowing = { namespace: flags.namespace, node: flags.node, class: flags.class };
      const report = flags.url
        ? ((await askServer(flags.url, 'ledger', narrowing, 'totals')) as Report)
        : await withCluster(flags, async (session) => survey(await ledgerOf(session), narrowing));
      show(report, flags, (paint) => statusText(report, flags.output === 'wide', paint));
      const { nodes, claims, rawPods, waiting, groups = 0 } = report.totals;
      if (nodes + claims + rawPods + waiting + groups === 0) sayNothingMatches(narrowing);
    });
}

/** The classes are printed whatever the filters, which would hide a misspelt one. */
function sayNothingMatches(narrowing: Readonly<Record<string, string | undefined>>): void {
  const filters = Object.entries(narrowing).flatMap(([flag, name]) => (name ? `--${flag} ${name}` : []));
  if (filters.length > 0) process.stderr.write(`No GPU node, claim or pod matches ${filters.join(' ')}.\n`);
}
