import type { Command } from 'commander';
import { gpuCrds, usageCrds } from '../../api/crds.js';
import { Subcommand } from '../subcommand.js';

export function command(): Command {
  return new Subcommand('crds')
    .description('Print the GPUClass, GPUClaim, GPUNode and GPUHistory CRDs, for `kubectl apply -f -`.')
    .option('--usage', 'add Workload and WorkloadMonitor, which Cozystack installs by itself')
    .action(({ usage }: { usage?: true }) => {
      process.stdout.write([...gpuCrds(), ...(usage ? usageCrds() : [])].join('---\n'));
    });
}
