import type { Request } from './request.js';

export const APISERVER_CLIENT = 'kubernetes.io/kube-apiserver-client';
export const KUBELET_CLIENT = 'kubernetes.io/kube-apiserver-client-kubelet';
export const KUBELET_SERVING = 'kubernetes.io/kubelet-serving';
export const LEGACY_UNKNOWN = 'kubernetes.io/legacy-unknown';

export type SignerName =
  typeof APISERVER_CLIENT | typeof KUBELET_CLIENT | typeof KUBELET_SERVING | typeof LEGACY_UNKNOWN;

/** Says how a request breaks the rule, or returns false. */
type Rule = (request: Request, usages: readonly string[]) => string | false;

const isForANode: Rule[] = [
  ({ subject: { organization } }) =>
    (organization.length !== 1 || organization[0] !== 'system:nodes') &&
    'subject organization is not system:nodes',
  ({ subject: { commonName } }) =>
    !commonName[0]?.startsWith('system:node:') &&
    'subject common name does not begin with system:node:',
];

const hasAHost: Rule = ({ dnsNames, ipAddresses }) =>
  dnsNames.length + ipAddresses.length === 0 && 'DNS or IP subjectAltName is required';

function hasNo(field: Extract<keyof Request, `${string}s`>, type: string): Rule {
  return (request) => request[field].length > 0 && `${type} subjectAltNames are not allowed`;
}

function hasUsages(required: readonly string[], optional: readonly string[]): Rule {
  return (_, usages) => {
    const missing = required.find((usage) => !usages.includes(usage));
    if (missing) return `the usage "${missing}" is required`;
    const extra = usages.find((usage) => !required.includes(usage) && !optional.includes(usage));
    return extra !== undefined && `the usage ${JSON.stringify(extra)} is not allowed`;
  };
}

const RULES: Record<SignerName, readonly Rule[]> = {
  [APISERVER_CLIENT]: [hasUsages(['client auth'], ['digital signature', 'key encipherment'])],
  [KUBELET_CLIENT]: [
    ...isForANode,
    hasNo('dnsNames', 'DNS'),
    hasNo('emailAddresses', 'Email'),
    hasNo('ipAddresses', 'IP'),
    hasNo('uris', 'URI'),
    hasUsages(['digital signature', 'client auth'], ['key encipherment']),
  ],
  [KUBELET_SERVING]: [
    ...isForANode,
    hasAHost,
    hasNo('emailAddresses', 'Email'),
    hasNo('uris', 'URI'),
    hasUsages(['digital signature', 'server auth'], ['key encipherment']),
  ],
  [LEGACY_UNKNOWN]: [],
};

/** The first of a signer's rules that a request breaks. */
export function breachOf(
  signer: SignerName,
  request: Request,
  usages: readonly string[] = [],
): string | undefined {
  return RULES[signer].map((rule) => rule(request, usages)).find((breach) => breach !== false);
}
