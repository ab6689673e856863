import type { Option } from '@kcm/core';
import { json, type Answer } from '@kcm/core/program';
import type { Settings } from '../flags/settings.js';

const RECYCLER =
  'PersistentVolumeBinderController.VolumeConfiguration.PersistentVolumeRecyclerConfiguration';

const signer = (name: string): string =>
  `CertFile=cluster-signing-${name}-cert-file KeyFile=cluster-signing-${name}-key-file`;

/** Where Go's page shows each flag: a section, and in it `Field=flag`. */
const LAYOUT: Readonly<Record<string, string>> = {
  Generic: 'Controllers=controllers',
  'Generic.ClientConnection':
    'Kubeconfig=kubeconfig ContentType=kube-api-content-type QPS=kube-api-qps Burst=kube-api-burst',
  'Generic.LeaderElection': `LeaderElect=leader-elect LeaseDuration=leader-elect-lease-duration
    RenewDeadline=leader-elect-renew-deadline RetryPeriod=leader-elect-retry-period
    ResourceLock=leader-elect-resource-lock ResourceName=leader-elect-resource-name
    ResourceNamespace=leader-elect-resource-namespace`,
  'Generic.Debugging': 'EnableProfiling=profiling',
  KubeCloudShared: `UseServiceAccountCredentials=use-service-account-credentials
    NodeMonitorPeriod=node-monitor-period ClusterCIDR=cluster-cidr
    AllocateNodeCIDRs=allocate-node-cidrs CIDRAllocatorType=cidr-allocator-type`,
  AttachDetachController: `DisableAttachDetachReconcilerSync=disable-attach-detach-reconcile-sync
    ReconcilerSyncLoopPeriod=attach-detach-reconcile-sync-period
    DisableForceDetachOnTimeout=disable-force-detach-on-timeout`,
  CSRSigningController: `ClusterSigningCertFile=cluster-signing-cert-file
    ClusterSigningKeyFile=cluster-signing-key-file ClusterSigningDuration=cluster-signing-duration`,
  'CSRSigningController.KubeletServingSignerConfiguration': signer('kubelet-serving'),
  'CSRSigningController.KubeletClientSignerConfiguration': signer('kubelet-client'),
  'CSRSigningController.KubeAPIServerClientSignerConfiguration': signer('kube-apiserver-client'),
  'CSRSigningController.LegacyUnknownSignerConfiguration': signer('legacy-unknown'),
  CronJobController: 'ConcurrentCronJobSyncs=concurrent-cron-job-syncs',
  DaemonSetController: 'ConcurrentDaemonSetSyncs=concurrent-daemonset-syncs',
  DeploymentController: 'ConcurrentDeploymentSyncs=concurrent-deployment-syncs',
  EndpointController: `ConcurrentEndpointSyncs=concurrent-endpoint-syncs
    EndpointUpdatesBatchPeriod=endpoint-updates-batch-period`,
  EndpointSliceController: `ConcurrentServiceEndpointSyncs=concurrent-service-endpoint-syncs
    MaxEndpointsPerSlice=max-endpoints-per-slice
    EndpointUpdatesBatchPeriod=endpointslice-updates-batch-period`,
  EndpointSliceMirroringController: `MirroringMaxEndpointsPerSubset=mirroring-max-endpoints-per-subset
    MirroringConcurrentServiceEndpointSyncs=mirroring-concurrent-service-endpoint-syncs
    MirroringEndpointUpdatesBatchPeriod=mirroring-endpointslice-updates-batch-period`,
  EphemeralVolumeController: 'ConcurrentEphemeralVolumeSyncs=concurrent-ephemeralvolume-syncs',
  GarbageCollectorController:
    'EnableGarbageCollector=enable-garbage-collector ConcurrentGCSyncs=concurrent-gc-syncs',
  HPAController: `ConcurrentHorizontalPodAutoscalerSyncs=concurrent-horizontal-pod-autoscaler-syncs
    HorizontalPodAutoscalerSyncPeriod=horizontal-pod-autoscaler-sync-period
    HorizontalPodAutoscalerDownscaleStabilizationWindow=horizontal-pod-autoscaler-downscale-stabilization
    HorizontalPodAutoscalerTolerance=horizontal-pod-autoscaler-tolerance
    HorizontalPodAutoscalerCPUInitializationPeriod=horizontal-pod-autoscaler-cpu-initialization-period
    HorizontalPodAutoscalerInitialReadinessDelay=horizontal-pod-autoscaler-initial-readiness-delay`,
  JobController: 'ConcurrentJobSyncs=concurrent-job-syncs',
  LegacySATokenCleaner: 'CleanUpPeriod=legacy-service-account-token-clean-up-period',
  NamespaceController:
    'NamespaceSyncPeriod=namespace-sync-period ConcurrentNamespaceSyncs=concurrent-namespace-syncs',
  NodeIPAMController: `ServiceCIDR=service-cluster-ip-range:0 SecondaryServiceCIDR=service-cluster-ip-range:1
    NodeCIDRMaskSize=node-cidr-mask-size NodeCIDRMaskSizeIPv4=node-cidr-mask-size-ipv4
    NodeCIDRMaskSizeIPv6=node-cidr-mask-size-ipv6`,
  NodeLifecycleController: `NodeEvictionRate=node-eviction-rate
    SecondaryNodeEvictionRate=secondary-node-eviction-rate
    NodeStartupGracePeriod=node-startup-grace-period NodeMonitorGracePeriod=node-monitor-grace-period
    LargeClusterSizeThreshold=large-cluster-size-threshold UnhealthyZoneThreshold=unhealthy-zone-threshold`,
  PersistentVolumeBinderController: 'PVClaimBinderSyncPeriod=pvclaimbinder-sync-period',
  'PersistentVolumeBinderController.VolumeConfiguration': `EnableDynamicProvisioning=enable-dynamic-provisioning
    EnableHostPathProvisioning=enable-hostpath-provisioner`,
  [RECYCLER]: `MinimumTimeoutNFS=pv-recycler-minimum-timeout-nfs
    IncrementTimeoutNFS=pv-recycler-increment-timeout-nfs
    PodTemplateFilePathNFS=pv-recycler-pod-template-filepath-nfs
    MinimumTimeoutHostPath=pv-recycler-minimum-timeout-hostpath
    IncrementTimeoutHostPath=pv-recycler-timeout-increment-hostpath
    PodTemplateFilePathHostPath=pv-recycler-pod-template-filepath-hostpath`,
  PodGCController: 'TerminatedPodGCThreshold=terminated-pod-gc-threshold',
  ReplicaSetController: 'ConcurrentRSSyncs=concurrent-replicaset-syncs',
  ReplicationController: 'ConcurrentRCSyncs=concurrent-rc-syncs',
  ResourceQuotaController: `ResourceQuotaSyncPeriod=resource-quota-sync-period
    ConcurrentResourceQuotaSyncs=concurrent-resource-quota-syncs`,
  SAController: `ServiceAccountKeyFile=service-account-private-key-file RootCAFile=root-ca-file
    ConcurrentSATokenSyncs=concurrent-serviceaccount-token-syncs`,
  StatefulSetController: 'ConcurrentStatefulSetSyncs=concurrent-statefulset-syncs',
  TTLAfterFinishedController: 'ConcurrentTTLSyncs=concurrent-ttl-after-finished-syncs',
  ValidatingAdmissionPolicyStatusController:
    'ConcurrentPolicySyncs=concurrent-validating-admission-policy-status-syncs',
};

type Section = Record<string, unknown>;

/** `/configz`: the settings of the program and of the chosen controllers, where Go's page has them. */
export function configz({ controllers, ownFlags }: Settings): Answer {
  const ofControllers = controllers.flatMap(({ options, values }) =>
    Object.entries(options).map(([key, option]) => ({ option, value: values[key] })),
  );
  const byFlag = new Map([...ownFlags, ...ofControllers].map((one) => [one.option.flag, one]));
  const config: Section = {};
  for (const [path, fields] of Object.entries(LAYOUT)) {
    for (const [field = '', flag = '', index] of fields.split(/\s+/).map((f) => f.split(/[=:]/))) {
      const setting = byFlag.get(flag);
      if (!setting) continue;
      const section = path
        .split('.')
        .reduce((parent, name) => (parent[name] ??= {}) as Section, config);
      section[field] = shown(setting.option, setting.value, index);
    }
  }
  return json({ 'kubecontrollermanager.config.k8s.io': config });
}

/** @param index Picks one item of a list. */
function shown(option: Option<unknown>, value: unknown, index?: string): unknown {
  if (index !== undefined) return (value as readonly string[])[Number(index)] ?? '';
  const isText = option.kind === 'duration' || option.flag === 'cluster-cidr';
  return isText ? option.format(value) : value;
}
