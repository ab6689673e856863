export { VirtualClock } from './time/virtual-clock.js';
/** @internal */
export { DiscoveryLoop } from './kinds/discovery-loop.js';
/** @internal */
export { WatchedKinds } from './kinds/watched-kinds.js';
