import type { Command } from 'commander';
import type { Report } from '../../insight/report.js';
import { withCluster } from '../cluster/session.js';
import { isTenant, readOwn } from '../cluster/own.js';
import { askServer } from '../cluster/server.js';
import { ledgerOf } from '../cluster/source.js';
import { finish } from '../../insight/steps.js';
import type { TenantReport } from '../../insight/tenant/answers.js';
import { surveyingOwn } from '../../insight/tenant/survey.js';
import { tenantStatusText } from '../../insight/tenant/text.js';
import { hasStatus } from '../../kube/api.js';
import { survey } from '../../insight/survey.js';
import { statusText } from '../../insight/text/status.js';
import { dnsLabel, objectName } from '../names.js';
import { Subcommand } from '../subcommand.js';
import { outputFlag, show, type ViewFlags, withSourceFlags } from '../views.js';

interface Flags extends ViewFlags {
  readonly node?: string;
  readonly class?: string;
}

type Filters = Readonly<Record<'namespace' | 'node' | 'class', string | undefined>>;

async function reportFor(flags: Flags, narrowing: Filters): Promise<Report | TenantReport> {
  const { url, namespace } = flags;
  if (url) return (await askServer(flags, url, 'ledger', narrowing, 'totals')) as Report | TenantReport;
  return withCluster(flags, async (session) => {
    if (namespace !== undefined && (await isTenant(session.api)))
      return finish(surveyingOwn(await readOwn(session.api, namespace), narrowing));
    const core = await ledgerOf(session).catch((error: unknown) => {
      if (namespace !== undefined || !hasStatus(error, 403)) throw error;
      throw new Error(`${error.message}; to see one namespace, give -n`, { cause: error });
    });
    return survey(core, narrowing);
  });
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
      const report = await reportFor(flags, narrowing);
      if ('view' in report) {
        show(report, flags, (paint) => tenantStatusText(report, paint));
        if (!Object.values(report.totals).some(Boolean)) sayNothingMatches(narrowing, 'claim or pod');
        return;
      }
      show(report, flags, (paint) => statusText(report, flags.output === 'wide', paint));
      const { nodes, claims, rawPods, waiting, groups = 0 } = report.totals;
      if (nodes + claims + rawPods + waiting + groups === 0)
        sayNothingMatches(narrowing, 'GPU node, claim or pod');
    });
}

/** The classes are printed whatever the filters, which would hide a misspelt one. */
function sayNothingMatches(narrowing: Filters, what: string): void {
  const filters = Object.entries(narrowing).flatMap(([flag, name]) => (name ? `--${flag} ${name}` : []));
  if (filters.length > 0) process.stderr.write(`No ${what} matches ${filters.join(' ')}.\n`);
}
