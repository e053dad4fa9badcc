import type { Settings } from '../../policy/model/settings.js';
import type { AdmissionFlags } from '../admission/rules.js';
import type { LogLevel } from '../runtime/log.js';
import type { Address } from './listener.js';
import { isLoopback } from './loopback.js';

/** The flags of `serve`, once read. Those that say how to decide are named as in `Settings`. */
export interface ServeFlags extends Settings, AdmissionFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly listen: Address;
  readonly insecure?: boolean;
  readonly maxBody: number;
  readonly tlsListen?: Address;
  readonly tlsCertFile?: string;
  readonly tlsKeyFile?: string;
  readonly clientCa?: string;
  readonly clientNames?: readonly string[];
  readonly leaderElect?: boolean;
  readonly leaderElectNamespace?: string;
  readonly leaderElectName: string;
  readonly leaseDuration: number;
  readonly advertiseUrl?: string;
  readonly workloadMonitors?: boolean;
  readonly bucketMetricsUrl?: string;
  readonly historyUrl?: string;
  readonly logLevel: LogLevel;
}

/** Without --advertise-url, other replicas are sent to the TLS listener if it leaves this host. */
export function advertisesTls({ tlsListen, advertiseUrl }: ServeFlags): boolean {
  return advertiseUrl?.startsWith('https:') ?? (tlsListen !== undefined && !isLoopback(tlsListen.host));
}
