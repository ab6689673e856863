import { allow, defineController, option, PodCertificateRequests, timestamp } from '@kcm/core';

const LIFE_MS = 15 * 60_000;

const Requests = PodCertificateRequests.select('metadata.creationTimestamp');

/** Deletes each PodCertificateRequest 15 minutes after it was made, answered or not. */
export const podCertificateRequestCleaner = defineController({
  name: 'podcertificaterequest-cleaner-controller',
  serviceAccount: 'podcertificaterequestcleaner',
  queueName: 'podcertificaterequest_cleaner',
  eventSource: false,
  for: Requests,
  options: {
    isOn: option.gate('PodCertificateRequest', false, 'Deletes old PodCertificateRequests.'),
  },
  enabled: ({ isOn }) => isOn,
  permissions: [allow(PodCertificateRequests, 'delete')],

  async reconcile(request, { api, now, explain, requeueAfter }) {
    const dueAt = Date.parse(request.metadata.creationTimestamp ?? '') + LIFE_MS;
    if (dueAt > now) {
      explain(`It will be deleted at ${timestamp(dueAt)}, 15 minutes after it was made.`);
      requeueAfter(dueAt - now);
    } else {
      explain('It is deleted, since it was made over 15 minutes ago.');
      await api.delete(Requests, request);
    }
  },
});
