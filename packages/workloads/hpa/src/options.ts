import { option, type ValuesOf } from '@kcm/core';

export const options = {
  workers: option.integer(
    'concurrent-horizontal-pod-autoscaler-syncs',
    5,
    'How many autoscalers are evaluated at once.',
    { min: 1 },
  ),
  syncPeriodMs: option.duration(
    'horizontal-pod-autoscaler-sync-period',
    '15s',
    'How often each autoscaler is evaluated.',
    { min: 1 },
  ),
  tolerance: option.number(
    'horizontal-pod-autoscaler-tolerance',
    0.1,
    'How far the ratio of a reading to its target may be from 1 without any scaling.',
  ),
  downscaleStabilizationMs: option.duration(
    'horizontal-pod-autoscaler-downscale-stabilization',
    '5m',
    'For how long a recommendation keeps a workload from being scaled below it.',
  ),
  cpuInitializationPeriodMs: option.duration(
    'horizontal-pod-autoscaler-cpu-initialization-period',
    '5m',
    "For how long after a pod's start its CPU counts only if it was measured while ready.",
  ),
  initialReadinessDelayMs: option.duration(
    'horizontal-pod-autoscaler-initial-readiness-delay',
    '30s',
    'A pod that has been unready since this soon after its start is taken never to have been ready.',
  ),
  configurableTolerance: option.gate(
    'HPAConfigurableTolerance',
    true,
    "Honour the tolerances in an autoscaler's behavior, where the apiserver keeps them.",
  ),
  scaleToZero: option.gate(
    'HPAScaleToZero',
    false,
    'Only the apiserver acts on this: a minimum of zero is honoured wherever it is stored.',
  ),
  podLevelResources: option.gate(
    'PodLevelResources',
    true,
    "Prefer a pod's own requests to those of its containers.",
  ),
};

export type Settings = ValuesOf<typeof options>;
