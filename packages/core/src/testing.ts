export { VirtualClock } from './time/virtual-clock.js';
/** @internal */
export { DiscoveryLoop } from './kinds/discovery-loop.js';
/** @internal */
export { WatchedKinds } from './kinds/watched-kinds.js';
/** @internal */
export type { Connection, HttpRequest, HttpResponse } from './transport/connection.js';
/** @internal */
export { NetworkError } from './transport/errors.js';
