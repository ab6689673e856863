import type { Controller } from '@kcm/core';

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

/** Go still accepts these names, but has left their work to cloud-controller-manager since 1.31. */
export const cloudControllers = parse(
  'cloud-node-lifecycle:cloud-node-lifecycle node-route:route service-lb:service',
  false,
);

/** Every controller of Go's that does something. */
export const goControllers: readonly GoController[] = [
  ...parse(
    `certificatesigningrequest-approving:csrapproving certificatesigningrequest-cleaner:csrcleaner
    certificatesigningrequest-signing:csrsigning clusterrole-aggregation:clusterrole-aggregation
    cronjob:cronjob daemonset:daemonset deployment:deployment disruption:disruption
    endpoints:endpoint endpointslice:endpointslice endpointslice-mirroring:endpointslicemirroring
    ephemeral-volume:ephemeral-volume garbage-collector:garbagecollector
    horizontal-pod-autoscaler:horizontalpodautoscaling job:job
    legacy-serviceaccount-token-cleaner:legacy-service-account-token-cleaner namespace:namespace
    node-ipam:nodeipam node-lifecycle:nodelifecycle persistentvolume-attach-detach:attachdetach
    persistentvolume-binder:persistentvolume-binder
    persistentvolume-expander:persistentvolume-expander persistentvolume-protection:pv-protection
    persistentvolumeclaim-protection:pvc-protection pod-garbage-collector:podgc
    replicaset:replicaset replicationcontroller:replicationcontroller
    resourceclaim:resource-claim-controller resourcequota:resourcequota
    root-ca-certificate-publisher:root-ca-cert-publisher service-cidr serviceaccount:serviceaccount
    serviceaccount-token:serviceaccount-token statefulset:statefulset taint-eviction
    ttl-after-finished:ttl-after-finished ttl:ttl validatingadmissionpolicy-status
    volumeattributesclass-protection`,
    true,
  ),
  ...parse(
    `bootstrap-signer:bootstrapsigner device-taint-eviction
    kube-apiserver-serving-clustertrustbundle-publisher podcertificaterequest-cleaner
    selinux-warning storage-version-migrator storageversion-garbage-collector:storage-version-gc
    token-cleaner:tokencleaner`,
    false,
  ),
];

/** The controllers that Go has and these do not include. */
export function missingControllers(controllers: readonly Controller[]): GoController[] {
  const ours = new Set(controllers.map(({ name }) => name));
  return goControllers.filter(({ name }) => !ours.has(name));
}
