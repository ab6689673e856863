import type { Request } from '@kcm/certificate-requests';
import type { CertificateSigningRequest, Model } from '@kcm/core';

type Spec = CertificateSigningRequest['spec'];

/** A right that gets a kubelet's request approved: `create` on a subresource that exists only in RBAC. */
export interface Ground {
  readonly subresource: string;
  readonly message: string;
}

const RENEWAL: Ground = {
  subresource: 'selfnodeclient',
  message: 'Auto approving self kubelet client certificate after SubjectAccessReview.',
};
const ANY_NODE: Ground = {
  subresource: 'nodeclient',
  message: 'Auto approving kubelet client certificate after SubjectAccessReview.',
};

/** The grounds to try, in order. Only a node that asks for its own name is renewing. */
export function groundsFor({ username }: Spec, { subject }: Request): Ground[] {
  return username === subject.commonName[0] ? [RENEWAL, ANY_NODE] : [ANY_NODE];
}

/** Asks whether the requester, as the apiserver recorded them, has the right. */
export function questionFor(
  { username, uid, groups, extra }: Spec,
  { subresource }: Ground,
): Model<'V1SubjectAccessReviewSpec'> {
  const resource = { group: 'certificates.k8s.io', resource: 'certificatesigningrequests' };
  const resourceAttributes = { ...resource, version: '*', subresource, verb: 'create' };
  return { user: username, uid, groups, extra, resourceAttributes };
}
