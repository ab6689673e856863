import { breachOf, KUBELET_CLIENT, readRequest } from '@kcm/certificate-requests';
import {
  allow,
  allowNamed,
  backoffMs,
  CertificateSigningRequests,
  conditionOf,
  defineController,
  Signers,
  SubjectAccessReviews,
  subresource,
  timestamp,
} from '@kcm/core';
import { groundsFor, questionFor } from './grounds.js';

/** Nothing announces that a requester has been given the right, so the question is repeated. */
const ASK_AGAIN = { firstMs: 200, maxMs: 300_000 };

/** Approves a kubelet's request for a client certificate, if the requester has the right to one. */
export const csrApprovingController = defineController({
  name: 'certificatesigningrequest-approving-controller',
  aliases: ['csrapproving'],
  serviceAccount: 'certificate-controller',
  queueName: 'certificate',
  eventSource: false,
  for: CertificateSigningRequests,
  permissions: [
    allow(SubjectAccessReviews, 'create'),
    allow(subresource(CertificateSigningRequests, 'approval'), 'update'),
    allowNamed(Signers, [KUBELET_CLIENT], 'approve'),
  ],
  memory: () => ({ refusals: 0 }),

  async reconcile(csr, { api, now, memory, explain, requeueAfter }) {
    const { spec, status } = csr;
    if (status?.certificate || conditionOf(csr, 'Approved') || conditionOf(csr, 'Denied')) return;
    if (spec.signerName !== KUBELET_CLIENT) {
      explain(`Someone else must decide it: only requests to ${KUBELET_CLIENT} are approved here.`);
      return;
    }
    const request = await readRequest(csr);
    if (typeof request === 'string') {
      explain(`It is not approved, because ${request}.`);
      return;
    }
    const breach = breachOf(KUBELET_CLIENT, request, spec.usages);
    if (breach) {
      explain(`It is not approved, because it breaks a rule of its signer: ${breach}.`);
      return;
    }

    const grounds = groundsFor(spec, request);
    for (const ground of grounds) {
      const verdict = await api.review(SubjectAccessReviews, { spec: questionFor(spec, ground) });
      if (!verdict.allowed) continue;
      explain(`It is approved: its requester has the right to ${ground.subresource}.`);
      const approved = {
        type: 'Approved',
        status: 'True',
        reason: 'AutoApproved',
        message: ground.message,
        lastUpdateTime: timestamp(now),
      };
      const conditions = [...(status?.conditions ?? []), approved];
      await api.update(
        CertificateSigningRequests,
        { ...csr, status: { ...status, conditions } },
        { subresource: 'approval' },
      );
      return;
    }
    const rights = grounds.map((ground) => `certificatesigningrequests/${ground.subresource}`);
    explain(`Waiting until ${JSON.stringify(spec.username)} may create ${rights.join(' or ')}.`);
    requeueAfter(backoffMs(++memory.refusals, ASK_AGAIN));
  },
});
