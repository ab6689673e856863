export { disruptionTarget, EvictedPods, evict, type Disruption } from './disruption.js';
export { isHealthTaint, monitorGracePeriod, NOT_READY, UNREACHABLE } from './node-health.js';
