// A built checkout as a black box: this one, or a release's.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { packagePath } from '../../src/runtime/package.js';
import { parseCrds } from '../../src/sandbox/crds.js';
import { freePort } from '../../src/sandbox/ports.js';
import { cleanEnvironment } from '../../src/sandbox/serve.js';
import type { Cluster } from '../e2e/support/cluster.js';

export class Build {
  readonly chart: string;
  readonly #binary: string;

  constructor(root = packagePath()) {
    this.chart = join(root, 'manifests', 'chart');
    this.#binary = join(root, 'dist', 'src', 'cli', 'main.js');
  }

  /** The time-out ends a command that should have refused to start. */
  run(args: string[], variables = {}): Promise<{ stdout: string; stderr: string }> {
    const noCluster = { KUBECONFIG: '/dev/null', KUBERNETES_SERVICE_HOST: undefined };
    const options = { env: { ...cleanEnvironment(), ...noCluster, ...variables }, timeout: 60_000 };
    return new Promise((resolve) => {
      execFile(process.execPath, [this.#binary, ...args], options, (_error, stdout, stderr) =>
        resolve({ stdout, stderr }),
      );
    });
  }

  async crds() {
    return parseCrds([(await this.run(['crds', '--usage'])).stdout]);
  }

  /** Starts `serve` or `agent`, and waits until it is ready. */
  async start(cluster: Cluster, [command, ...flags]: string[], url?: string) {
    url ??= `http://127.0.0.1:${await freePort()}`;
    const own = ['--kubeconfig', cluster.kubeconfig, '--listen', new URL(url).host];
    const args = [this.#binary, command, ...own, ...flags];
    const child = cluster.spawn(command, process.execPath, args, cleanEnvironment());
    await child.until('/readyz', async () => (await fetch(`${url}/readyz`)).ok);
    return { ...child, url };
  }
}
