import { allow, CertificateSigningRequests, defineController, timestamp } from '@kcm/core';
import { deadlineOf, Requests } from './deadline.js';

const TIME_TO_FETCH_MS = 5 * 60_000;

/** Deletes certificate signing requests that are of no more use. */
export const csrCleanerController = defineController({
  name: 'certificatesigningrequest-cleaner-controller',
  aliases: ['csrcleaner'],
  serviceAccount: 'certificate-controller',
  queueName: 'certificate_cleaner',
  eventSource: false,
  for: Requests,
  permissions: [allow(CertificateSigningRequests, 'get', 'delete')],
  memory: () => ({ wasSeenUnsigned: false }),

  async reconcile(request, { api, now, memory, explain, requeueAfter, hasWaited }) {
    const certificate = request.status?.certificate;
    if (!certificate) memory.wasSeenUnsigned = true;
    // A request that is signed over an hour after its approval is overdue at that very moment.
    const isFresh = certificate && memory.wasSeenUnsigned && !hasWaited('signed', TIME_TO_FETCH_MS);
    const deadline = deadlineOf(request);
    if (!deadline) {
      explain('It stays, since its conditions are not ones that Kubernetes knows.');
    } else if (deadline.at > now) {
      explain(`It will be deleted at ${timestamp(deadline.at)}, ${deadline.reason}.`);
      requeueAfter(deadline.at - now);
    } else if (isFresh) {
      explain(
        'It has only just been signed, so its requester has five minutes to fetch the result.',
      );
    } else {
      explain(`It is deleted, as is due ${deadline.reason}.`);
      await api.delete(Requests, request, {
        ifStill: (live) =>
          live.status?.certificate === certificate && (deadlineOf(live)?.at ?? Infinity) <= now,
      });
    }
  },
});
