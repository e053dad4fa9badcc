/** A file that a project publishes, and the file beside it that holds its SHA-256. */
export interface Release {
  readonly url: string;
  readonly checksumUrl: string;
  /** Where the program is inside a .tar.gz; absent when the download is the program itself. */
  readonly member?: string;
}

/** Where a program can be had. */
export interface Package {
  readonly program: string;
  /** A conda-forge package, as `name` or `name=version`. */
  readonly conda: string;
  readonly release?: Release;
  /** The user asked for this very version, so whatever is on PATH will not do. */
  readonly exact?: boolean;
}

const KUBERNETES_VERSION = '1.34.3';
const ETCD_RELEASE = 'v3.6.5';
const HELM_RELEASE = 'v4.0.0';

const os = process.platform;
const arch = process.arch === 'x64' ? 'amd64' : process.arch;

function kubernetes(program: string, wanted: string | undefined): Package {
  const version = wanted ? wanted.replace(/^v/, '') : KUBERNETES_VERSION;
  if (!/^\d+\.\d+\.\d+$/.test(version))
    throw new Error(`GPU_LEDGER_K8S_VERSION must be a version such as ${KUBERNETES_VERSION}`);
  const client = program === 'kubectl';
  const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${program}`;
  return {
    program,
    conda: `kubernetes-${client ? 'client' : 'server'}=${version}`,
    exact: Boolean(wanted) && !client,
    // Kubernetes publishes its servers for Linux only.
    ...((client || os === 'linux') && { release: { url, checksumUrl: `${url}.sha256` } }),
  };
}

function etcd(): Package {
  const base = `https://github.com/etcd-io/etcd/releases/download/${ETCD_RELEASE}`;
  const name = `etcd-${ETCD_RELEASE}-linux-${arch}`;
  const release = {
    url: `${base}/${name}.tar.gz`,
    checksumUrl: `${base}/SHA256SUMS`,
    member: `${name}/etcd`,
  };
  return { program: 'etcd', conda: 'etcd', ...(os === 'linux' && { release }) };
}

function helm(): Package {
  const url = `https://get.helm.sh/helm-${HELM_RELEASE}-${os}-${arch}.tar.gz`;
  const release = { url, checksumUrl: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
  return { program: 'helm', conda: 'kubernetes-helm', release };
}

/** Any program not known here is taken to be in the conda-forge package of its name. */
export function packageOf(program: string, env: NodeJS.ProcessEnv): Package {
  if (program === 'etcd') return etcd();
  if (program === 'helm') return helm();
  if (program.startsWith('kube')) return kubernetes(program, env.GPU_LEDGER_K8S_VERSION);
  return { program, conda: program };
}
