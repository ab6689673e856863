const STAGES = {
  AllAlpha: `APIServingWithRoutine AllowUnsafeMalformedObjectDeletion CBORServingAndStorage
    CPUManagerPolicyAlphaOptions CSIVolumeHealth ClearingNominatedNodeNameAfterBinding
    ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWebhook ComponentFlagz
    ComponentStatusz ContainerRestartRules ContainerStopSignals CrossNamespaceVolumeDataSource
    CustomCPUCFSQuotaPeriod DRAConsumableCapacity DRADeviceBindingConditions DRADeviceTaints
    DRAExtendedResource DRAPartitionableDevices DeploymentReplicaSetTerminatingReplicas EnvFiles
    EventedPLEG HPAConfigurableTolerance HPAScaleToZero HostnameOverride
    InPlacePodVerticalScalingExclusiveCPUs InPlacePodVerticalScalingExclusiveMemory
    InTreePluginPortworxUnregister InformerResourceVersion KubeletCrashLoopBackOffMax
    KubeletEnsureSecretPulledImages KubeletInUserNamespace LoggingAlphaOptions
    MaxUnavailableStatefulSet MemoryQoS NominatedNodeNameForExpectation
    PodAndContainerStatsFromCRI PodCertificateRequest PodLogsQuerySplitStreams
    PodTopologyLabelsAdmission QOSReserved ReduceDefaultCrashLoopBackOffDecay
    RelaxedServiceNameValidation ResourceHealthStatus RuntimeClassInImageCriApi
    StorageCapacityScoring StorageVersionAPI StorageVersionMigrator StrictIPCIDRValidation
    TopologyManagerPolicyAlphaOptions UnknownVersionInteroperabilityProxy
    UserNamespacesPodSecurityStandards WindowsCPUAndMemoryAffinity`,
  AllBeta: `APIResponseCompression APIServerIdentity AllowParsingUserUIDFromCertAuth
    CPUManagerPolicyBetaOptions ClusterTrustBundle ClusterTrustBundleProjection
    ConcurrentWatchObjectDecode ContainerCheckpoint ContextualLogging CoordinatedLeaderElection
    DRAAdminAccess DRAPrioritizedList DRAResourceClaimDeviceStatus DRASchedulerFilterTimeout
    DeclarativeValidation DeclarativeValidationTakeover DetectCacheInconsistency
    DisableCPUQuotaWithExclusiveCPUs ExternalServiceAccountTokenSigner GracefulNodeShutdown
    GracefulNodeShutdownBasedOnPodPriority ImageMaximumGCAge ImageVolume InOrderInformers
    InPlacePodVerticalScaling JobManagedBy KubeletFineGrainedAuthz KubeletPSI
    KubeletPodResourcesDynamicResources KubeletPodResourcesGet KubeletSeparateDiskGC
    KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot
    LocalStorageCapacityIsolationFSQuotaMonitoring LoggingBetaOptions
    MatchLabelKeysInPodTopologySpread MatchLabelKeysInPodTopologySpreadSelectorMerge
    MutableCSINodeAllocatableCount MutatingAdmissionPolicy NodeLogQuery OpenAPIEnums
    PodDeletionCost PodLevelResources PodObservedGenerationTracking
    PodReadyToStartContainersCondition PortForwardWebsockets PreferSameTrafficDistribution
    PreventStaticPodAPIReferences ProcMountType ReloadKubeletServerCertificateFile
    RemoteRequestHeaderUID RotateKubeletServerCertificate SELinuxChangePolicy SELinuxMount
    SELinuxMountReadWriteOncePod SchedulerAsyncAPICalls SchedulerAsyncPreemption
    SchedulerPopFromBackoffQ ServiceAccountNodeAudienceRestriction SizeBasedListCostEstimate
    StatefulSetSemanticRevisionComparison StorageVersionHash
    StructuredAuthenticationConfigurationEgressSelector SupplementalGroupsPolicy SystemdWatchdog
    TokenRequestServiceAccountUIDValidation TopologyManagerPolicyBetaOptions
    TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation UserNamespacesSupport
    WatchCacheInitializationPostStartHook WatchList WatchListClient WindowsGracefulNodeShutdown`,
};

/** The gates that set every gate of a stage. */
export const GROUPS = Object.keys(STAGES);

/** Each of Go's gates that is not yet generally available, with the gate that sets all of its stage. */
export const goGates: ReadonlyMap<string, string> = new Map(
  Object.entries(STAGES).flatMap(([group, names]) =>
    names.split(/\s+/).map((name) => [name, group]),
  ),
);
