// What the node's programs need in order to run in a user namespace, where they own no cgroup and few sysctls.
import { ADDRESS, NODE } from './namespaces.js';

export const SHELL_IMAGE = 'localhost/shell:1';
const POD_NETWORK = '10.244.0.0/24';

export const containerd = (folder: string) => `
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  sandbox_image = "${SHELL_IMAGE}"
  cni = { bin_dir = "${folder}/cni", conf_dir = "${folder}/cni" }
`;

export const network = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    { type: 'ptp', ipam: { type: 'host-local', subnet: POD_NETWORK, routes: [{ dst: '0.0.0.0/0' }] } },
  ],
};

export const kubelet = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  featureGates: { KubeletInUserNamespace: true },
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  localStorageCapacityIsolation: false,
  makeIPTablesUtilChains: false,
  failSwapOn: false,
  oomScoreAdj: 0,
  clusterDNS: [ADDRESS],
  clusterDomain: 'cluster.local',
  resolvConf: '',
  nodeStatusUpdateFrequency: '2s',
  // The images cannot be pulled again, and the state of this machine's disk and memory is not under test.
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'memory.available': '0%' },
  // For `kubectl logs`. Nothing outside the node's network can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

export const proxy = (kubeconfig: string) => ({
  apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
  kind: 'KubeProxyConfiguration',
  clientConnection: { kubeconfig },
  hostnameOverride: NODE,
  mode: 'nftables',
  clusterCIDR: POD_NETWORK,
  oomScoreAdj: 0,
  nftables: { minSyncPeriod: '100ms' },
  conntrack: { maxPerCore: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
});

export const corefile = (kubeconfig: string) => `.:53 {
  bind ${ADDRESS}
  kubernetes cluster.local {
    kubeconfig ${kubeconfig}
  }
}
`;
