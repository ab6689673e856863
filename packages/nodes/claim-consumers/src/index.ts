export {
  claimKeysOf,
  ClaimingPods,
  isPodConsumer,
  isReservedFor,
  usesClaim,
  type ClaimingPod,
  type Consumer,
} from './consumers.js';
export { dynamicResourceAllocation } from './gate.js';
