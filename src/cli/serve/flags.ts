import { constants } from 'node:buffer';
import { isIPv6 } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { wholeUnits } from '../../api/quantity.js';
import { address, duration, list, logLevelFlag, wholeNumber } from '../flags.js';
import { dnsLabel, dnsLabels, objectName, objectNames, resourceNames } from '../names.js';
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';

function size(text: string): number {
  const bytes = wholeUnits(text);
  // A body is parsed from one string.
  if (!bytes || bytes > constants.MAX_STRING_LENGTH)
    throw new InvalidArgumentError('Write a size such as 128Mi, of at most 511Mi.');
  return bytes;
}

/** A pod's template cannot know the family of its address, so either may come with or without brackets. */
function replicaUrl(text: string): string {
  const [, scheme, host = '', port] = /^(https?):\/\/\[?([\da-f:.]+)\]?:(\d+)\/?$/i.exec(text) ?? [];
  const url = scheme ? `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port ?? ''}` : text;
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return new URL(url).origin;
  throw new InvalidArgumentError('Write a URL such as https://10.0.0.5:8443.');
}

function wholeSeconds(text: string): number {
  const ms = duration(text);
  if (ms === 0 || ms % 1000 !== 0) throw new InvalidArgumentError('Write whole seconds, at least 1s.');
  return ms;
}

function days(text: string): number {
  if (/^(0|\d{1,5}d)$/.test(text)) return parseInt(text) * 86_400_000;
  throw new InvalidArgumentError('Write days, such as 400d, or 0 to keep everything.');
}

function parsed(flags: string, help: string, parse: (text: string) => unknown, fallback: string): Option {
  return new Option(flags, help).argParser(parse).default(parse(fallback), fallback);
}

function period(flags: string, help: string, ms: number): Option {
  return parsed(flags, help, duration, ms % 60_000 === 0 ? `${ms / 60_000}m` : `${ms / 1000}s`);
}

export function withServeFlags(command: Command): Command {
  const { mode, lostGrace, attachmentGrace, refusalGrace, staleAfter } = DEFAULT_SETTINGS;
  const { historyRetention, historyDailyLimit } = DEFAULT_SETTINGS;
  return command
    .addOption(logLevelFlag())

    .optionsGroup('Listeners:')
    .addOption(
      parsed('--listen <host:port>', 'plain HTTP, with no authentication', address, '127.0.0.1:8888'),
    )
    .option('--insecure', 'allow plain HTTP beyond loopback')
    .addOption(parsed('--max-body <size>', 'largest body of an extender call', size, '128Mi'))
    .option('--tls-listen <host:port>', 'HTTPS, with authentication and the admission webhooks', address)
    .option('--tls-cert-file <file>', 'serving certificate; reloaded when it changes')
    .option('--tls-key-file <file>', 'its private key')
    .option('--client-ca <file>', 'CAs of the schedulers and replicas that may call the verbs over TLS')
    .option('--client-names <names>', 'common names that may call the verbs (default: any)', list)

    .optionsGroup('Replicas:')
    .option('--leader-elect', 'elect one writer among replicas with a Lease')
    .option('--leader-elect-namespace <name>', "the Lease's namespace (default: our own)", dnsLabel)
    .addOption(parsed('--leader-elect-name <name>', "the Lease's name", dnsLabel, 'gpu-ledger'))
    .addOption(parsed('--lease-duration <duration>', 'how long a silent leader stays', wholeSeconds, '15s'))
    .option(
      '--advertise-url <url>',
      'where other replicas reach this one (default: its listener)',
      replicaUrl,
    )

    .optionsGroup('Deciding:')
    .addOption(
      new Option('--mode <mode>', 'observe refuses nothing, and reports what it would have refused')
        .choices(['enforce', 'observe'])
        .default(mode),
    )
    .option('--managed-resources <names>', 'the resources that kube-scheduler asks about', resourceNames)
    .option(
      '--default-budget <units>',
      'total of a namespace with no budget (default: no limit)',
      wholeNumber,
    )
    .option('--strict-budgets', 'give none of a class that no budget covers', false)
    .addOption(period('--lost-grace <duration>', 'how long a node may be down or short', lostGrace))
    .addOption(
      period(
        '--attachment-grace <duration>',
        'how long a claim stays on a missing consumer',
        attachmentGrace,
      ),
    )
    .addOption(
      period('--refusal-grace <duration>', 'how long a pinned pod may be unschedulable', refusalGrace),
    )
    .addOption(
      period('--stale-after <duration>', 'stop deciding once a watch is broken this long', staleAfter),
    )
    .option('--no-compaction', 'never move idle holds to make room')
    .option('--no-narrow-filter', 'pass every node that fits, not only the best')
    .option('--guard-scale-down', 'keep nodes with holds from the cluster autoscaler and Karpenter', false)
    .option('--evictions', 'taint a node while a consumer takes its share back', false)

    .optionsGroup('Usage records:')
    .option('--usage-monitor <name>', "WorkloadMonitor to label claims' records with", dnsLabel)
    .option('--workload-monitors', 'keep the records that WorkloadMonitors ask for')
    .option('--bucket-metrics-url <url>', 'Prometheus that knows the sizes of buckets')

    .optionsGroup('Usage history:')
    .option('--history-url <url>', 'PostgreSQL database to move closed intervals to')
    .addOption(
      parsed(
        '--history-retention <days>',
        'how long an interval is kept; 0 for ever',
        days,
        `${historyRetention / 86_400_000}d`,
      ),
    )
    .addOption(
      parsed(
        '--history-daily-limit <intervals>',
        'merge intervals once a namespace has made more in a day',
        wholeNumber,
        String(historyDailyLimit),
      ),
    )

    .optionsGroup('Admission:')
    .option('--admission-gate', 'give launcher pods the scheduling gate')
    .option('--route-to-scheduler <name>', 'send GPU pods of the default scheduler to this one', objectName)
    .option('--route-from-schedulers <names>', 'also send it the GPU pods of these schedulers', objectNames)
    .option('--workload-overrides', "take claimed GPUs out of Cozystack's usage records of pods")
    .addOption(
      new Option('--raw-gpus <policy>', 'whether a pod may ask for more GPUs than its claims hold')
        .choices(['allowed', 'forbidden'])
        .default('allowed'),
    )
    .option('--raw-gpu-namespaces <names>', 'namespaces that --raw-gpus=forbidden leaves alone', dnsLabels);
}
