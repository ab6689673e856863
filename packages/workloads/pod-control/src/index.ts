export { availableAt, CountedPods, isActive, readySince, type CountedPod } from './counted-pods.js';
export { describeHold, EarlyFailures, followEarlyFailures, type Hold } from './early-failures.js';
export { podFromTemplate } from './template.js';
export { inBatches, isOvertaken } from './bursts.js';
