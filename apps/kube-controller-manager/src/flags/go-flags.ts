import { option, type Controller } from '@kcm/core';
import { flagsOf, type Flag } from '@kcm/core/program';
import { KUBERNETES } from '../version.js';

/** Flags of Go's that are accepted and have no effect. */
export interface IgnoredFlags {
  readonly reason: string;
  /** Whether an operator may be relying on them for security, and so gets a warning. */
  readonly isSecurity?: boolean;
  readonly flags: readonly Flag[];
}

/** A flag of Go's whose `check` throws unless its value asks for nothing. */
export type RefusedFlag = Flag & { readonly reason: string };

const words = (text: string): string[] => text.trim().split(/\s+/);
const valued = (names: string): Flag[] => words(names).map((name) => option.string(name, ''));
const switches = (names: string): Flag[] => words(names).map((name) => option.boolean(name, false));

const SIGNERS = ['kube-apiserver-client', 'kubelet-client', 'kubelet-serving', 'legacy-unknown'];

/** Go's flags that the program itself does not read, and why each has no effect unless a controller declares it. */
const GO_FLAGS: readonly IgnoredFlags[] = [
  {
    reason: 'no controller of this program reads them',
    flags: [
      ...switches('allocate-node-cidrs enable-dynamic-provisioning enable-hostpath-provisioner'),
      ...valued(`cidr-allocator-type cluster-cidr concurrent-cron-job-syncs
        concurrent-daemonset-syncs concurrent-endpoint-syncs concurrent-ephemeralvolume-syncs
        concurrent-job-syncs concurrent-rc-syncs concurrent-resource-quota-syncs
        concurrent-serviceaccount-token-syncs concurrent-statefulset-syncs
        concurrent-ttl-after-finished-syncs concurrent-validating-admission-policy-status-syncs
        endpoint-updates-batch-period flex-volume-plugin-dir large-cluster-size-threshold
        mirroring-concurrent-service-endpoint-syncs mirroring-endpointslice-updates-batch-period
        mirroring-max-endpoints-per-subset node-cidr-mask-size node-cidr-mask-size-ipv4
        node-cidr-mask-size-ipv6 node-eviction-rate node-monitor-grace-period node-monitor-period
        node-startup-grace-period pv-recycler-increment-timeout-nfs
        pv-recycler-minimum-timeout-hostpath pv-recycler-minimum-timeout-nfs
        pv-recycler-pod-template-filepath-hostpath pv-recycler-pod-template-filepath-nfs
        pv-recycler-timeout-increment-hostpath pvclaimbinder-sync-period
        resource-quota-sync-period secondary-node-eviction-rate service-cluster-ip-range
        unhealthy-zone-threshold`),
    ],
  },
  {
    reason: 'they concern cloud providers, whose controllers are in cloud-controller-manager',
    flags: [
      ...switches('allow-untagged-cloud configure-cloud-routes'),
      ...valued(`cloud-config cloud-provider cluster-name concurrent-service-syncs
        external-cloud-volume-plugin node-sync-period route-reconciliation-period`),
    ],
  },
  {
    reason: 'no controller that runs here signs certificate requests',
    isSecurity: true,
    flags: valued(
      ['', ...SIGNERS.map((signer) => `-${signer}`)]
        .map((signer) => `cluster-signing${signer}-cert-file cluster-signing${signer}-key-file`)
        .concat('cluster-signing-duration')
        .join(' '),
    ),
  },
  {
    reason: 'their controller of service account token Secrets does not run here',
    isSecurity: true,
    flags: valued('service-account-private-key-file legacy-service-account-token-clean-up-period'),
  },
  {
    reason: 'the server speaks only HTTP/1.1, and always sets SO_REUSEADDR',
    flags: [
      ...switches('disable-http2-serving permit-address-sharing'),
      ...valued('http2-max-streams-per-connection'),
    ],
  },
  {
    reason: 'they tune parts of Go that have no counterpart here',
    flags: [
      ...switches('contention-profiling'),
      ...valued(`controller-start-interval leader-migration-config log-flush-frequency
        log-json-info-buffer-size log-text-info-buffer-size min-resync-period
        show-hidden-metrics-for-version vmodule`),
    ],
  },
];

function refused(flag: Flag, reason: string, harmless: readonly string[] = []): RefusedFlag {
  const check = (value: unknown): void => {
    if (value && !harmless.includes(value as string))
      throw new RangeError(`not supported: ${reason}`);
  };
  return { ...flag, reason, check };
}

const release = `${KUBERNETES.major}.${KUBERNETES.minor}`;

const UNSUPPORTED: readonly RefusedFlag[] = [
  ...switches('enable-leader-migration').map((flag) =>
    refused(flag, 'it takes no migration lock, so move controllers with --controllers'),
  ),
  ...valued('emulated-version').map((flag) =>
    refused(flag, `it behaves as ${release} and no other version`, [release, `kube=${release}`]),
  ),
  ...switches('permit-port-sharing').map((flag) => refused(flag, 'it cannot set SO_REUSEPORT')),
  ...valued('tls-sni-cert-key').map((flag) =>
    refused(flag, 'it serves one certificate, so put every name in --tls-cert-file'),
  ),
  ...valued('allow-metric-labels allow-metric-labels-manifest').map((flag) =>
    refused(
      flag,
      'it cannot filter label values, so use --disabled-metrics or relabel on scraping',
    ),
  ),
  ...switches('log-json-split-stream log-text-split-stream').map((flag) =>
    refused(flag, 'the whole log goes to standard error'),
  ),
];

/** Go's flags that are accepted and that none of these controllers declares. */
export function ignoredFlags(controllers: readonly Controller[]): IgnoredFlags[] {
  return GO_FLAGS.map((group) => ({
    ...group,
    flags: undeclared(group.flags, controllers),
  })).filter(({ flags }) => flags.length > 0);
}

/** Go's flags that are refused, since none of these controllers declares them. */
export function refusedFlags(controllers: readonly Controller[]): RefusedFlag[] {
  return undeclared(UNSUPPORTED, controllers);
}

function undeclared<F extends Flag>(flags: readonly F[], controllers: readonly Controller[]): F[] {
  const declared = new Set(controllers.flatMap(flagsOf).map(({ flag }) => flag));
  return flags.filter(({ flag }) => !declared.has(flag));
}
