interface GoController {
  readonly name: string;
  readonly aliases: readonly string[];
  /** Whether Go's `*` runs it, on a cluster with the default feature gates and no cloud. */
  readonly runsByDefault: boolean;
}

/** Each entry is a name without its `-controller`, and after a colon its old name, if it has one. */
function parse(table: string, runsByDefault: boolean): GoController[] {
  return table.split(/\s+/).map((entry) => {
    const [stem = '', ...aliases] = entry.split(':');
    return { name: `${stem}-controller`, aliases, runsByDefault };
  });
}

/** The controllers that Go has and this program does not. */
export const missingControllers: readonly GoController[] = [
  ...parse(
    `certificatesigningrequest-approving:csrapproving certificatesigningrequest-cleaner:csrcleaner
    certificatesigningrequest-signing:csrsigning clusterrole-aggregation:clusterrole-aggregation
    cronjob:cronjob daemonset:daemonset disruption:disruption endpoints:endpoint
    endpointslice-mirroring:endpointslicemirroring ephemeral-volume:ephemeral-volume job:job
    legacy-serviceaccount-token-cleaner:legacy-service-account-token-cleaner node-ipam:nodeipam
    node-lifecycle:nodelifecycle persistentvolume-binder:persistentvolume-binder
    persistentvolume-expander:persistentvolume-expander replicationcontroller:replicationcontroller
    resourceclaim:resource-claim-controller resourcequota:resourcequota service-cidr
    serviceaccount-token:serviceaccount-token statefulset:statefulset taint-eviction
    ttl-after-finished:ttl-after-finished ttl:ttl validatingadmissionpolicy-status
    volumeattributesclass-protection`,
    true,
  ),
  ...parse(
    `bootstrap-signer:bootstrapsigner cloud-node-lifecycle:cloud-node-lifecycle
    device-taint-eviction kube-apiserver-serving-clustertrustbundle-publisher node-route:route
    podcertificaterequest-cleaner selinux-warning service-lb:service storage-version-migrator
    storageversion-garbage-collector:storage-version-gc token-cleaner:tokencleaner`,
    false,
  ),
];
