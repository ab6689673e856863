import { join } from 'node:path';

/** Each of these admission plugins holds objects back until its controllers have acted. */
export const CONTROLLERS_BY_PLUGIN = {
  ServiceAccount: ['serviceaccount-controller'],
  StorageObjectInUseProtection: [
    'persistentvolumeclaim-protection-controller',
    'persistentvolume-protection-controller',
  ],
  TaintNodesByCondition: ['node-lifecycle-controller'],
};
const NEEDS_A_CONTROLLER = Object.keys(CONTROLLERS_BY_PLUGIN);

/** The files in a cluster's directory that more than one module knows. */
export function filesIn(directory: string) {
  return {
    address: join(directory, 'address.json'),
    ca: join(directory, 'ca.crt'),
    caKey: join(directory, 'ca.key'),
    cert: join(directory, 'serving.crt'),
    key: join(directory, 'serving.key'),
    accountKey: join(directory, 'service-account.key'),
    tokens: join(directory, 'tokens.csv'),
    auditPolicy: join(directory, 'audit-policy.json'),
    auditLog: join(directory, 'audit.log'),
    managerLog: join(directory, 'kube-controller-manager.log'),
    explainPort: join(directory, 'explain.port'),
  };
}

export interface ApiserverOptions {
  /**
   * Admission plugins to turn on. `ServiceAccount`, `StorageObjectInUseProtection` and
   * `TaintNodesByCondition` are otherwise off, because each waits for a controller.
   */
  readonly admission?: readonly string[];
  /** Further flags for kube-apiserver. Each replaces ours of the same name. */
  readonly apiserverFlags?: readonly string[];
  /** Records every request, for `cluster.requests()`. Default: false. */
  readonly audit?: boolean;
}

export function apiserverFlags(
  { directory, etcdUrl, port }: { directory: string; etcdUrl: string; port: number },
  { admission = [], apiserverFlags: extra = [], audit = false }: ApiserverOptions,
): string[] {
  const files = filesIn(directory);
  const ours = {
    'etcd-servers': etcdUrl,
    'secure-port': port,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': files.cert,
    'tls-private-key-file': files.key,
    'client-ca-file': files.ca,
    'token-auth-file': files.tokens,
    'authorization-mode': 'RBAC',
    'service-account-key-file': files.accountKey,
    'service-account-signing-key-file': files.accountKey,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-cluster-ip-range': '10.96.0.0/16,fd00:96::/112',
    'allow-privileged': true,
    'enable-admission-plugins': ['OwnerReferencesPermissionEnforcement', ...admission].join(),
    'disable-admission-plugins': NEEDS_A_CONTROLLER.filter((p) => !admission.includes(p)).join(),
    ...(audit && {
      'audit-policy-file': files.auditPolicy,
      'audit-log-path': files.auditLog,
      // In megabytes. A rotation would lose requests.
      'audit-log-maxsize': 100_000,
    }),
  };
  const replaced = new Set(extra.map((flag) => flag.split('=')[0]));
  const kept = Object.entries(ours).filter(([name]) => !replaced.has(`--${name}`));
  return [...kept.map(([name, value]) => `--${name}=${String(value)}`), ...extra];
}
