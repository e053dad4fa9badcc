import { writeFile } from 'node:fs/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { stringify } from 'yaml';
import { GPU_CLASSES } from '../../api/kinds.js';
import { withCluster } from '../cluster/session.js';
import { listAll, unlessMissing } from '../../kube/api.js';
import { messageOf } from '../../runtime/runtime.js';
import { printable } from '../../runtime/terminal.js';
import { readText } from '../../runtime/text-file.js';
import { CONFIGURATION_TYPE, type TlsFiles } from '../../api/scheduler-configuration.js';
import { mergeConfiguration, warningsOf } from '../scheduler-config/merge.js';
import type { Settings } from '../../../policy/model/settings.js';
import { UsageError, withClusterFlags } from '../flags.js';
import { resourceNames } from '../names.js';
import { Subcommand } from '../subcommand.js';

interface Flags extends TlsFiles {
  readonly url: string;
  readonly resource?: readonly string[];
  readonly mode: Settings['mode'];
  readonly merge?: string;
  readonly inPlace?: boolean;
  readonly schedulerKubeconfig?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

function baseUrl(text: string): string {
  if (!/^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError(
      'Write http://HOST:PORT or https://HOST:PORT, with no user, query or fragment.',
    );
  return text;
}

async function resourcesOfClasses(flags: Flags): Promise<string[]> {
  try {
    const classes = (await withCluster(flags, ({ api }) => unlessMissing(listAll(api, GPU_CLASSES)))) ?? [];
    if (classes.length === 0) throw new Error('it has no GPUClass');
    return classes.map(({ spec }) => spec.source.devicePlugin.resourceName);
  } catch (error) {
    throw new Error(`give --resource, since the names cannot be read from the cluster: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

async function run(flags: Flags): Promise<void> {
  const { url, merge, inPlace, schedulerKubeconfig, caFile, certFile, keyFile, serverName } = flags;
  const tls = { caFile, certFile, keyFile, serverName };
  if (!certFile !== !keyFile) throw new UsageError('--cert-file and --key-file go together');
  if (Object.values(tls).some(Boolean) && !url.startsWith('https:'))
    throw new UsageError('the TLS flags need an https --url');
  if (inPlace && !merge) throw new UsageError('--in-place needs --merge');

  // An empty list would make kube-scheduler ask us about every pod, and our outage would stop them all.
  const resources = flags.resource ?? (await resourcesOfClasses(flags));
  const settings = schedulerKubeconfig ? { clientConnection: { kubeconfig: schedulerKubeconfig } } : {};
  try {
    const base = merge === undefined ? stringify(CONFIGURATION_TYPE) : await readText(merge, 1);
    const text = mergeConfiguration(base, { url, resources, tls, mode: flags.mode }, settings);
    // Not a rename: kube-scheduler's pod may have this very file mounted.
    if (inPlace && merge) await writeFile(merge, text);
    else process.stdout.write(text);
    for (const warning of warningsOf(text, flags)) process.stderr.write(`warning: ${printable(warning)}\n`);
  } catch (error) {
    throw new Error(`cannot merge into ${merge ?? 'a new configuration'}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

export function command(): Command {
  return withClusterFlags(
    new Subcommand('scheduler-config')
      .description('Print a KubeSchedulerConfiguration that has gpu-ledger as an extender.')
      .requiredOption('--url <url>', 'where kube-scheduler reaches gpu-ledger', baseUrl)
      .option(
        '--resource <name...>',
        "GPU resource names (default: those of the cluster's classes)",
        resourceNames,
      )
      .addOption(
        new Option('--mode <mode>', 'observe lets GPU pods be scheduled while gpu-ledger is down')
          .choices(['enforce', 'observe'])
          .default('enforce'),
      )
      .option('--merge <file>', 'add the extender to this configuration, keeping its comments')
      .option('--in-place', 'write the result back to the --merge file')
      .option('--scheduler-kubeconfig <file>', "kube-scheduler's own kubeconfig, as a path on its machine")
      .option('--ca-file <file>', "CA of gpu-ledger's certificate, as a path on kube-scheduler's machine")
      .option('--cert-file <file>', "kube-scheduler's client certificate, likewise")
      .option('--key-file <file>', 'its key, likewise')
      .option(
        '--server-name <name>',
        "name to expect in gpu-ledger's certificate, when --url is an IP address",
      ),
  ).action(run);
}
