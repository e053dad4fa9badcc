import type { KubeApi } from '../../kube/api.js';
import { connect } from '../../kube/connect.js';
import { stopper } from '../../runtime/process.js';
import type { ClusterFlags } from './script.js';

export interface Session {
  readonly api: KubeApi;
  /** The kubeconfig context's namespace. */
  readonly namespace: string;
  readonly signal: AbortSignal;
}

/** Connects for one command, and leaves nothing open that would keep the process alive. */
export async function withCluster<R>(
  flags: ClusterFlags,
  work: (session: Session) => Promise<R>,
): Promise<R> {
  const controller = stopper();
  try {
    return await work({ ...(await connect(flags, controller.signal)), signal: controller.signal });
  } finally {
    controller.abort();
  }
}
