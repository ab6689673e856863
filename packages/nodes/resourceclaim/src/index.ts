export { resourceClaimController } from './controller.js';
