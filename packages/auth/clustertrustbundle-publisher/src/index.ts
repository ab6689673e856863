export { clusterTrustBundlePublisher } from './controller.js';
