export { canonicalAddress, familyOf, isSpecialAddress } from './addresses.js';
export {
  isLeaderLock,
  labelsFrom,
  REPAIR_DELAY_MS,
  slicesManagedBy,
  withTriggerTime,
} from './metadata.js';
export { NO_PORTS, portResolver, portSetOf, type Port, type PortSet } from './ports.js';
export { canBeEndpoint, hasSelector, hostnameIn, selectorOf, selectors } from './selection.js';
export { PodViews, ServiceViews, type PodView, type ServiceView } from './views.js';
export { Bursts } from './bursts.js';
