export { rootCaCertificatePublisher } from './controller.js';
