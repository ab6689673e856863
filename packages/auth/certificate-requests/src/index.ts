export { readRequest, type Request, type Subject } from './request.js';
export {
  APISERVER_CLIENT,
  breachOf,
  KUBELET_CLIENT,
  KUBELET_SERVING,
  LEGACY_UNKNOWN,
  type SignerName,
} from './signer-rules.js';
export { SUBJECT_ATTRIBUTES } from './subject.js';
