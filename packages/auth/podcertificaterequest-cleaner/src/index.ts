export { podCertificateRequestCleaner } from './controller.js';
