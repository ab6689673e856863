export { horizontalPodAutoscaler } from './controller.js';
