import { admissionPolicyStatusController } from '@kcm/admission-policy-status';
import { attachDetachController } from '@kcm/attach-detach';
import { bootstrapSignerController } from '@kcm/bootstrap-signer';
import { clusterRoleAggregationController } from '@kcm/clusterrole-aggregation';
import { clusterTrustBundlePublisher } from '@kcm/clustertrustbundle-publisher';
import type { Controller } from '@kcm/core';
import { daemonSetController } from '@kcm/daemonset';
import { cronJobController } from '@kcm/cronjob';
import { csrApprovingController } from '@kcm/csr-approving';
import { csrCleanerController } from '@kcm/csr-cleaner';
import { csrSigningController } from '@kcm/csr-signing';
import { deploymentController } from '@kcm/deployment';
import { deviceTaintEvictionController } from '@kcm/device-taint-eviction';
import { disruptionController } from '@kcm/disruption';
import { endpointsController } from '@kcm/endpoints';
import { endpointSliceController } from '@kcm/endpointslice';
import { endpointSliceMirroringController } from '@kcm/endpointslice-mirroring';
import { garbageCollector } from '@kcm/garbage-collector';
import { horizontalPodAutoscaler } from '@kcm/hpa';
import { jobController } from '@kcm/job';
import { legacyTokenCleanerController } from '@kcm/legacy-serviceaccount-token-cleaner';
import { namespaceController } from '@kcm/namespace';
import { nodeIpamController } from '@kcm/node-ipam';
import { nodeLifecycleController } from '@kcm/node-lifecycle';
import { nodeTtlController } from '@kcm/node-ttl';
import { persistentVolumeProtection } from '@kcm/persistentvolume-protection';
import { persistentVolumeClaimProtection } from '@kcm/persistentvolumeclaim-protection';
import { ephemeralVolumeController } from '@kcm/ephemeral-volume';
import { seLinuxWarningController } from '@kcm/selinux-warning';
import { persistentVolumeBinder } from '@kcm/volume-binder';
import { persistentVolumeExpander } from '@kcm/volume-expander';
import { volumeAttributesClassProtection } from '@kcm/volumeattributesclass-protection';
import { podGarbageCollector } from '@kcm/pod-garbage-collector';
import { podCertificateRequestCleaner } from '@kcm/podcertificaterequest-cleaner';
import { replicaSetController } from '@kcm/replicaset';
import { replicationControllerController } from '@kcm/replicationcontroller';
import { resourceClaimController } from '@kcm/resourceclaim';
import { resourceQuotaController } from '@kcm/resourcequota';
import { rootCaCertificatePublisher } from '@kcm/root-ca-certificate-publisher';
import { serviceCidrController } from '@kcm/service-cidr';
import { serviceAccountController } from '@kcm/serviceaccount';
import { storageVersionMigrator } from '@kcm/storage-version-migrator';
import { storageVersionGarbageCollector } from '@kcm/storageversion-garbage-collector';
import { taintEvictionController } from '@kcm/taint-eviction';
import { statefulSetController } from '@kcm/statefulset';
import { ttlAfterFinishedController } from '@kcm/ttl-after-finished';
import { serviceAccountTokenController } from '@kcm/serviceaccount-token';
import { tokenCleanerController } from '@kcm/token-cleaner';

/** Every controller, as the manager, the sandbox and tests run them. */
export const controllers: readonly Controller[] = [
  deploymentController,
  replicaSetController,
  statefulSetController,
  daemonSetController,
  jobController,
  cronJobController,
  ttlAfterFinishedController,
  endpointSliceController,
  garbageCollector,
  namespaceController,
  resourceQuotaController,
  admissionPolicyStatusController,
  attachDetachController,
  horizontalPodAutoscaler,
  serviceAccountController,
  rootCaCertificatePublisher,
  persistentVolumeClaimProtection,
  persistentVolumeProtection,
  ephemeralVolumeController,
  seLinuxWarningController,
  persistentVolumeBinder,
  persistentVolumeExpander,
  volumeAttributesClassProtection,
  podGarbageCollector,
  replicationControllerController,
  disruptionController,
  endpointsController,
  endpointSliceMirroringController,
  nodeLifecycleController,
  taintEvictionController,
  nodeTtlController,
  resourceClaimController,
  deviceTaintEvictionController,
  storageVersionGarbageCollector,
  storageVersionMigrator,
  nodeIpamController,
  serviceCidrController,
  csrApprovingController,
  csrSigningController,
  csrCleanerController,
  serviceAccountTokenController,
  legacyTokenCleanerController,
  bootstrapSignerController,
  tokenCleanerController,
  clusterTrustBundlePublisher,
  podCertificateRequestCleaner,
  clusterRoleAggregationController,
];
