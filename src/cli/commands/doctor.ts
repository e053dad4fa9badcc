import type { Command } from 'commander';
import { examine } from '../doctor/examine.js';
import { findingsText } from '../doctor/finding.js';
import { findDependants, uninstallScript } from '../doctor/uninstall.js';
import { withCluster } from '../cluster/session.js';
import { ledgerOf } from '../cluster/source.js';
import { survey } from '../../insight/survey.js';
import { systemClock } from '../../runtime/clock.js';
import { withClusterFlags } from '../flags.js';
import { Subcommand } from '../subcommand.js';
import { outputFlag, show, type ViewFlags } from '../views.js';

export function command(): Command {
  return withClusterFlags(new Subcommand('doctor'))
    .description(
      'Check the installation and the fleet, and say how to fix what is wrong. It changes nothing.',
    )
    .option('--uninstall', 'instead, print the script that frees whatever depends on gpu-ledger')
    .addOption(outputFlag())
    .action((flags: ViewFlags & { readonly uninstall?: boolean }) =>
      withCluster(flags, async (session) => {
        if (flags.uninstall) {
          const dependants = await findDependants(session.api, systemClock.now());
          show(dependants, flags, () => uninstallScript(dependants, flags));
          return;
        }
        const findings = await examine(session.api, systemClock.now(), async () =>
          survey(await ledgerOf(session)),
        );
        show(findings, flags, (paint) => findingsText(findings, paint));
        if (findings.some(({ status }) => status === 'fault')) process.exitCode = 1;
      }),
    );
}
