export { seLinuxWarningController } from './controller.js';
