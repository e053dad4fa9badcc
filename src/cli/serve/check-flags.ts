import { UsageError } from '../flags.js';
import type { Address } from '../../server/listener.js';
import { isLoopback } from '../../server/loopback.js';
import { databaseUrlMistake } from '../../usage/history/database.js';
import { parseMetricsUrl } from '../../usage/monitors/metrics-url.js';
import { advertisesTls, type ServeFlags } from '../../server/flags.js';

const isEveryInterface = ({ host }: Address): boolean => host === '0.0.0.0' || host === '::';

/** Not left to commander, whose error would repeat the URL and any password in it. */
function bucketMetricsMistake({ bucketMetricsUrl }: ServeFlags): string | undefined {
  const endpoint = bucketMetricsUrl === undefined ? undefined : parseMetricsUrl(bucketMetricsUrl);
  return endpoint && 'error' in endpoint ? `--bucket-metrics-url ${endpoint.error}` : undefined;
}

function listenerMistake(flags: ServeFlags): string | undefined {
  const { listen, insecure, tlsListen, tlsCertFile, tlsKeyFile, clientCa, clientNames } = flags;
  if (!isLoopback(listen.host) && !insecure)
    return `--listen ${listen.host} is not loopback, and /bind can place any pod: use --tls-listen, or add --insecure`;
  if (tlsListen && !(tlsCertFile && tlsKeyFile))
    return '--tls-listen needs --tls-cert-file and --tls-key-file';
  if (!tlsListen && (tlsCertFile ?? tlsKeyFile ?? clientCa) !== undefined)
    return '--tls-cert-file, --tls-key-file and --client-ca need --tls-listen';
  return clientNames && !clientCa ? '--client-names needs --client-ca' : undefined;
}

function replicaMistake(flags: ServeFlags): string | undefined {
  const { leaderElect, advertiseUrl, listen, tlsListen, clientCa, insecure } = flags;
  if (!leaderElect) return undefined;
  const overTls = advertisesTls(flags);
  if (overTls && !clientCa)
    return '--leader-elect over TLS needs --client-ca, by which replicas know each other';
  if (advertiseUrl === undefined)
    return isEveryInterface(overTls && tlsListen ? tlsListen : listen)
      ? '--leader-elect needs --advertise-url when listening on every interface'
      : undefined;
  return overTls || insecure || isLoopback(new URL(advertiseUrl).hostname)
    ? undefined
    : '--advertise-url is plain HTTP beyond loopback: use https, or add --insecure';
}

function routingMistake({ routeFromSchedulers, routeToScheduler }: ServeFlags): string | undefined {
  return routeFromSchedulers && !routeToScheduler
    ? '--route-from-schedulers needs --route-to-scheduler'
    : undefined;
}

/** Refuses flags that are each well formed but do not go together. */
export function checkFlags(flags: ServeFlags): void {
  const mistake =
    listenerMistake(flags) ??
    replicaMistake(flags) ??
    bucketMetricsMistake(flags) ??
    routingMistake(flags) ??
    databaseUrlMistake(flags.historyUrl);
  if (mistake !== undefined) throw new UsageError(mistake);
}
