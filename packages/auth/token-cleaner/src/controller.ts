import { allow, defineController, Secrets, timestamp } from '@kcm/core';
import { BootstrapTokens, expiryOf } from '@kcm/token-secrets';

/** Deletes bootstrap tokens when they expire. */
export const tokenCleanerController = defineController({
  name: 'token-cleaner-controller',
  aliases: ['tokencleaner'],
  serviceAccount: 'token-cleaner',
  queueName: 'token_cleaner',
  eventSource: false,
  isOffByDefault: true,
  for: BootstrapTokens,
  permissions: [allow(BootstrapTokens, 'get', 'delete')],

  async reconcile(secret, { api, now, explain, requeueAfter }) {
    const expiresAt = expiryOf(secret);
    if (expiresAt === Infinity) {
      explain('It stays, since it has no expiration.');
    } else if (expiresAt > now) {
      explain(`It will be deleted when it expires, at ${timestamp(expiresAt)}.`);
      requeueAfter(expiresAt - now);
    } else {
      const why = expiresAt === -Infinity ? 'its expiration is not in RFC 3339' : 'it has expired';
      explain(`It is deleted, since ${why}.`);
      // Its life may just have been extended.
      await api.delete(Secrets, secret, { ifStill: (live) => expiryOf(live) <= now });
    }
  },
});
