export { admissionPolicyStatusController } from './controller.js';
