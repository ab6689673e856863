import {
  allow,
  ApiError,
  defineController,
  isAddressable,
  option,
  referenced,
  Secrets,
  ServiceAccounts,
  type Api,
  type Secret,
  type ServiceAccount,
} from '@kcm/core';
import { checkRootCaFile, readRootCa, rootCaFile } from '@kcm/root-ca';
import {
  ACCOUNT_UID,
  accountKeysOf,
  accountOf,
  AccountTokens,
  belongsTo,
} from '@kcm/token-secrets';
import { KEY_FLAG, readTokenKey, signToken } from './token.js';

/** Fills in the Secrets that ask for a service account's token, and deletes those whose account has gone. */
export const serviceAccountTokenController = defineController({
  name: 'serviceaccount-token-controller',
  aliases: ['serviceaccount-token'],
  usesManagerCredentials: true,
  queueName: 'serviceaccount_tokens_secret',
  for: AccountTokens,
  related: { accounts: referenced(ServiceAccounts.select(), accountKeysOf) },
  options: {
    keyFile: option.string(
      KEY_FLAG,
      '',
      'The PEM key, RSA or ECDSA, that signs tokens in Secrets.',
    ),
    rootCaFile,
    workers: option.integer(
      'concurrent-serviceaccount-token-syncs',
      5,
      'How many token Secrets are reconciled at once.',
      { min: 1 },
    ),
  },
  permissions: [allow(Secrets, 'update', 'delete'), allow(ServiceAccounts, 'get', 'update')],
  enabled: ({ keyFile }) => keyFile !== '',

  async validate(values) {
    await readTokenKey(values.keyFile);
    await checkRootCaFile(values);
  },

  setup: async (term) => ({
    key: await readTokenKey(term.options.keyFile),
    rootCa: base64((await readRootCa(term)) ?? ''),
  }),

  async reconcile(secret, { related, state: { key, rootCa }, api, events, explain, isDryRun }) {
    const { metadata, data = {} } = secret;
    const isFilled = data.token && data.namespace && (!rootCa || data['ca.crt'] === rootCa);
    if (isFilled && belongsTo(secret, related.accounts[0])) return;

    // The cache may lack a new account, or still hold one that has been replaced.
    const account = await liveAccountOf(secret, api);
    if (!account) {
      explain('It is deleted, since a live read shows that its service account has gone.');
      // Its annotations may just have been corrected.
      await api.delete(Secrets, secret, {
        ifStill: async (live) => !(await liveAccountOf(live, api)),
      });
      return;
    }
    if (isFilled) return;
    if (secret.immutable) {
      const problem = 'Its token, namespace and ca.crt cannot be kept current: it is immutable.';
      explain(problem);
      events.warning(Secrets, secret, 'TokenNotWritten', problem);
      return;
    }

    explain('Its token, namespace and ca.crt are filled in. A token that it has is kept.');
    const filled: Record<string, string> = { ...data, ...(rootCa && { 'ca.crt': rootCa }) };
    if (!data.namespace) filled.namespace = base64(metadata.namespace ?? '');
    if (!data.token) {
      const token = isDryRun ? 'a dry run signs nothing' : signToken(account, metadata.name, key);
      filled.token = base64(await token);
    }
    const annotations = { ...metadata.annotations, [ACCOUNT_UID]: account.metadata.uid };
    try {
      await api.update(Secrets, {
        ...secret,
        metadata: { ...metadata, annotations },
        data: filled,
      });
    } catch (error) {
      // Whoever may read events need not be allowed what a webhook's message quotes.
      if (error instanceof ApiError && ![404, 409].includes(error.code)) {
        const problem = `The apiserver refused its token with the status ${error.code}.`;
        events.warning(Secrets, secret, 'TokenNotWritten', problem);
      }
      throw error;
    }
  },

  /** An account does not go on listing a token that has gone. */
  async onGone(secret, { api }) {
    const account = await liveAccountOf(secret, api);
    const secrets = account?.secrets?.filter(({ name }) => name !== secret.metadata.name);
    if (account && secrets?.length !== account.secrets?.length) {
      await api.update(ServiceAccounts, { ...account, secrets });
    }
  },
});

async function liveAccountOf(secret: Secret, api: Api): Promise<ServiceAccount | undefined> {
  const at = accountOf(secret);
  // An annotation may hold text that no account could be named.
  const account = isAddressable(at.name) ? await api.get(ServiceAccounts, at) : undefined;
  return belongsTo(secret, account) ? account : undefined;
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
