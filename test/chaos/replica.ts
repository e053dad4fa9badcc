import type { Report } from '../../src/insight/report.js';
import { kubeconfigText } from '../../src/sandbox/api-server.js';
import type { ControlPlane } from '../../src/sandbox/control-plane.js';
import { freePort } from '../../src/sandbox/ports.js';
import { type Serving, spawnServe } from '../../src/sandbox/serve.js';
import { type Proxy, startProxy } from './proxy.js';

/** One of our replicas, through all its restarts, and its link to the API server. */
export class Replica {
  /** Whether a Service would send it new connections. */
  inService = false;
  /** What went wrong that no fault accounts for. */
  readonly problems: string[] = [];
  readonly #processes: Serving[] = [];
  #stopping = false;

  private constructor(
    private readonly plane: ControlPlane,
    private readonly flags: readonly string[],
    readonly name: string,
    readonly port: number,
    readonly link: Proxy,
  ) {}

  static async start(
    plane: ControlPlane,
    name: string,
    apiPort: number,
    flags: readonly string[],
  ): Promise<Replica> {
    const link = await startProxy(() => apiPort);
    plane.signal.addEventListener('abort', () => link.close());
    const kubeconfig = kubeconfigText(`https://127.0.0.1:${link.port}`, plane.authority.cert, plane.token);
    const own = [...flags, '--kubeconfig', plane.write(`kubeconfig-${name}`, kubeconfig)];
    const replica = new Replica(plane, own, name, await freePort(), link);
    await replica.start();
    return replica;
  }

  async start(): Promise<void> {
    const serving = await spawnServe(this.plane, this.port, this.flags);
    this.#processes.push(serving);
    this.#stopping = false;
    void serving.exited.then(({ code, signal }) => {
      if (!this.#stopping && !this.plane.signal.aborted)
        this.problems.push(`${this.name} exited by itself with ${code ?? signal}`);
    });
    await serving.ready();
    this.inService = true;
  }

  async stop(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    this.inService = false;
    this.#stopping = true;
    const { code } = await this.#processes.at(-1)!.stop(signal);
    if (signal === 'SIGTERM' && code !== 0)
      this.problems.push(`${this.name} exited with ${code} after SIGTERM`);
  }

  /** Returns what wakes it. */
  freeze(): () => void {
    this.inService = false;
    this.#processes.at(-1)!.kill('SIGSTOP');
    return () => {
      this.#processes.at(-1)!.kill('SIGCONT');
      this.inService = true;
    };
  }

  async ledger(): Promise<Report> {
    const response = await fetch(`http://127.0.0.1:${this.port}/ledger`, {
      signal: AbortSignal.timeout(10_000),
    });
    if (!response.ok) throw new Error(`/ledger of ${this.name} answered ${response.status}`);
    return (await response.json()) as Report;
  }

  async failsToMoveHistory(): Promise<boolean> {
    const response = await fetch(`http://127.0.0.1:${this.port}/metrics`, {
      signal: AbortSignal.timeout(10_000),
    });
    return !/^gpu_ledger_history_move_failing_seconds 0$/m.test(await response.text());
  }

  /** Of what it logs as an error, only that its watches are broken is an answer to our faults. */
  unexpectedErrors(): string[] {
    const errors = this.log()
      .split('\n')
      .filter((line) => line.includes('"level":"error"'));
    return errors.filter((line) => !line.includes('watches have been broken'));
  }

  log(): string {
    return this.#processes.map((serving) => serving.output()).join('');
  }
}
