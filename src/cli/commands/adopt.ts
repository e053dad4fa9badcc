import { type Command, Option } from 'commander';
import { readFleet } from '../adopt/fleet.js';
import { ADOPT_OUTPUTS, type AdoptOutput, proposalText } from '../adopt/print.js';
import { propose } from '../adopt/proposal.js';
import { withCluster } from '../cluster/session.js';
import type { ClusterFlags } from '../cluster/script.js';
import { withClusterFlags } from '../flags.js';
import { dnsLabel, resourceNames } from '../names.js';
import { Subcommand } from '../subcommand.js';

interface Flags extends ClusterFlags {
  readonly namespace?: string;
  readonly resource?: string[];
  readonly output: AdoptOutput;
}

export function command(): Command {
  return withClusterFlags(new Subcommand('adopt'))
    .description('Print the classes, claims and VM patches that take over what runs now. It changes nothing.')
    .option('-n, --namespace <name>', 'only this namespace', dnsLabel)
    .option(
      '--resource <name>',
      'a GPU resource to adopt; may be repeated (default: all that are found)',
      resourceNames,
    )
    .addOption(new Option('-o, --output <what>', 'what to print').choices(ADOPT_OUTPUTS).default('manifests'))
    .action(async (flags: Flags) => {
      const fleet = await withCluster(flags, ({ api }) => readFleet(api, flags.namespace));
      process.stdout.write(proposalText(propose(fleet, flags.resource), flags.output, flags));
    });
}
