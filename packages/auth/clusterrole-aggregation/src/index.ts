export { clusterRoleAggregationController } from './controller.js';
