export {
  availableAt,
  CountedPods,
  hasLeft,
  isActive,
  readySince,
  type CountedPod,
} from './counted-pods.js';
export { describeHold, EarlyFailures, followEarlyFailures, type Hold } from './early-failures.js';
export { newlyActive } from './newly-active.js';
export { podFromTemplate } from './template.js';
export { inBatches, isOvertaken } from './bursts.js';
export {
  CHOICES,
  choicesOf,
  hasChosen,
  POD_REPLACEMENT,
  reportUnknownChoices,
  SCALE_DOWN,
} from './choices.js';
