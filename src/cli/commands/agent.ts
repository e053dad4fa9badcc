import { accessSync, constants, statSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Agent, startNodeAgent, startPoolsAgent } from '../../agent/agent.js';
import { discoverer, type Sources } from '../../agent/discovery.js';
import { serveEndpoints } from '../../agent/endpoints.js';
import { AgentMetrics } from '../../agent/metrics.js';
import { USUAL_PCI_IDS } from '../../agent/pci-ids.js';
import { readPools } from '../../agent/slices/pools-file.js';
import { isDriverName } from '../../agent/slices/pools-schema.js';
import type { KubeApi } from '../../kube/api.js';
import { createLog, type LogLevel } from '../../runtime/log.js';
import { stopper, systemRuntime, terminationSignal } from '../../runtime/process.js';
import type { Runtime } from '../../runtime/runtime.js';
import { printable } from '../../runtime/terminal.js';
import type { Address, Listener } from '../../server/listener.js';
import { address, duration, logLevelFlag, UsageError, withClusterFlags } from '../flags.js';
import { objectName } from '../names.js';
import { Subcommand } from '../subcommand.js';

interface Flags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly nodeName?: string;
  readonly sysfs: string;
  readonly podResources: string;
  readonly pciIds?: string;
  readonly interval: number;
  readonly driver?: string;
  readonly pools?: string;
  readonly listen?: Address;
  readonly dryRun?: boolean;
  readonly logLevel: LogLevel;
}

export function command(): Command {
  return withClusterFlags(new Subcommand('agent'))
    .description("Report this node's GPUs in its GPUNode, and optionally as ResourceSlices.")
    .option('--node-name <name>', 'the Node that this runs on', objectName)
    .option('--sysfs <folder>', 'where sysfs is mounted', '/sys')
    .option(
      '--pod-resources <socket>',
      "kubelet's pod-resources socket",
      '/var/lib/kubelet/pod-resources/kubelet.sock',
    )
    .option('--pci-ids <file>', `model names (else ${USUAL_PCI_IDS.join(', ')})`, readableFile)
    .addOption(
      new Option('--interval <duration>', 'time between scans').argParser(interval).default(10_000, '10s'),
    )
    .option('--driver <name>', 'also publish ResourceSlices, as this driver', driverName)
    .option('--pools <file>', 'publish the pools in this YAML or JSON file, instead of discovering')
    .option('--listen <host:port>', 'serve /metrics, /healthz and /readyz here', address)
    .option('--dry-run', 'print what is found and exit; needs no cluster')
    .addOption(logLevelFlag())
    .action((flags: Flags) => (flags.dryRun ? dryRun(flags) : run(flags)));
}

async function run(flags: Flags): Promise<void> {
  const start = starter(flags);
  const stop = stopper();
  terminationSignal().addEventListener('abort', () => stop.abort());
  const runtime = systemRuntime(createLog(flags.logLevel), stop.signal);
  let listener: Listener | undefined;
  try {
    // Loaded here because a dry run has no use for the Kubernetes client, which is slow to load.
    const { connect } = await import('../../kube/connect.js');
    const { api } = await connect(flags, stop.signal);
    const metrics = new AgentMetrics();
    let agent: Agent | undefined = undefined;
    if (flags.listen) {
      listener = await serveEndpoints(flags.listen, metrics.registry, () => agent?.ready() ?? false);
      runtime.log.info('listening', { url: listener.url });
    }
    agent = start(api, runtime, metrics);
    await agent.stopped;
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    stop.abort();
    await listener?.close();
  }
}

function starter(flags: Flags): (api: KubeApi, runtime: Runtime, metrics: AgentMetrics) => Agent {
  const { pools: file, driver, nodeName, interval: intervalMs } = flags;
  if (file !== undefined) {
    if (driver === undefined) throw new UsageError('--pools needs --driver, the name to publish under');
    return (...parts) => startPoolsAgent(...parts, { driver, file });
  }
  if (nodeName === undefined)
    throw new UsageError('--node-name is required, unless --pools or --dry-run is given');
  return (...parts) => startNodeAgent(...parts, { ...sourcesOf(flags), nodeName, driver, intervalMs });
}

async function dryRun(flags: Flags): Promise<void> {
  const found = flags.pools === undefined ? await foundOnNode(flags) : await foundInFile(flags.pools);
  process.stdout.write(`${JSON.stringify(found, undefined, 2).split('\n').map(printable).join('\n')}\n`);
}

async function foundOnNode(flags: Flags): Promise<object> {
  const discover = await discoverer(sourcesOf(flags), stopper().signal);
  const { inventory, slices } = await discover();
  return flags.driver === undefined ? inventory : { ...inventory, slices };
}

async function foundInFile(file: string): Promise<object> {
  const reading = await readPools(file);
  if ('error' in reading) throw new Error(reading.error);
  return { pools: Object.fromEntries([...reading.pools].map(([name, slices]) => [name, { slices }])) };
}

function sourcesOf({ sysfs, podResources, pciIds }: Flags): Sources {
  return { sysfs, podResources, pciIds: pciIds === undefined ? USUAL_PCI_IDS : [pciIds] };
}

function driverName(text: string): string {
  if (!isDriverName(text)) throw new InvalidArgumentError('Write a DNS name of up to 63 characters.');
  return text;
}

function readableFile(path: string): string {
  try {
    accessSync(path, constants.R_OK);
  } catch (error) {
    const { code = 'unknown' } = error as NodeJS.ErrnoException;
    throw new InvalidArgumentError(`The file cannot be read (${code}).`);
  }
  if (statSync(path).isDirectory()) throw new InvalidArgumentError('Name a file, not a folder.');
  return path;
}

function interval(text: string): number {
  const ms = duration(text);
  if (ms < 100) throw new InvalidArgumentError('Write at least 100ms.');
  return ms;
}
