import {
  allow,
  allowNamed,
  childOf,
  ConfigMaps,
  defineController,
  narrowed,
  option,
  pause,
  Pods,
  Secrets,
  ServiceAccounts,
  type ReconcileContext,
  type Secret,
} from '@kcm/core';
import { accountOf, AccountTokens, belongsTo } from '@kcm/token-secrets';
import { DAY_MS, dayOf, hasTrackedUse, INVALID_SINCE, stepFor } from './retirement.js';
import { SecretUsers, usesSecret } from './secret-users.js';

const TRACKING = {
  namespace: 'kube-system',
  name: 'kube-apiserver-legacy-service-account-token-tracking',
};
const LIST_LIMIT_MS = 60_000;

const watches = { accounts: ServiceAccounts.select('secrets.name') };
const options = {
  periodMs: option.duration(
    'legacy-service-account-token-clean-up-period',
    '8760h',
    'How long a generated token is unused before it is invalidated, and then invalid before it is deleted.',
  ),
};

type Context = ReconcileContext<{
  for: typeof AccountTokens;
  watches: typeof watches;
  options: typeof options;
}>;

/** Invalidates, and later deletes, the unused tokens that Kubernetes before 1.24 made for every account. */
export const legacyTokenCleanerController = defineController({
  name: 'legacy-serviceaccount-token-cleaner-controller',
  aliases: ['legacy-service-account-token-cleaner'],
  serviceAccount: 'legacy-service-account-token-cleaner',
  queueName: 'legacy_serviceaccount_token_cleaner',
  eventSource: false,
  for: AccountTokens,
  watches,
  options,
  permissions: [
    allow(Secrets, 'patch', 'delete'),
    allowNamed(ConfigMaps, [TRACKING.name], 'get'),
    allow(Pods, 'list', 'watch'),
  ],
  // An administrator revives a token by removing its label, and it then needs time to be used.
  wakeOn: () => false,
  resyncMs: DAY_MS,

  async reconcile(secret, context) {
    const { api, now, explain } = context;
    const step = stepFor(secret, { now, ...context.options });
    const reason =
      typeof step === 'string' ? await reasonToKeep(secret, context) : step.keptBecause;
    // Both writes need the Secret unchanged, since a use shows as a change.
    if (reason) {
      explain(`It is kept, because ${reason}.`);
    } else if (step === 'invalidate') {
      explain('It is invalidated, since nothing has used it for the clean-up period.');
      const metadata = { labels: { [INVALID_SINCE]: dayOf(now) } };
      await api.patch(Secrets, secret, { metadata }, { ifUnchanged: true });
    } else {
      explain('It is deleted, since it has been invalid for the clean-up period.');
      await api.delete(Secrets, secret, { ifUnchanged: true });
    }
  },
});

async function reasonToKeep(secret: Secret, context: Context): Promise<string | undefined> {
  const { caches, api, now } = context;
  const account = caches.accounts.get(accountOf(secret));
  const isListed = account?.secrets?.some(({ name }) => name === secret.metadata.name);
  if (!isListed || !belongsTo(secret, account)) {
    return 'its service account does not list it, so Kubernetes did not generate it';
  }
  const since = (await api.get(ConfigMaps, TRACKING))?.data?.since;
  if (!hasTrackedUse(since, { now, ...context.options })) {
    return 'the apiservers have not yet recorded the use of tokens for a whole clean-up period';
  }
  const pod = await podUsing(secret, context);
  return pod && `the pod ${pod} uses it`;
}

/**
 * Few tokens get this far, and once a day, so no pod's references are kept in between. The built-in
 * role may not list pods, but a watch is made as the manager, and begins with a live list.
 */
async function podUsing(
  { metadata: { namespace, name } }: Secret,
  { watch, clock, signal }: Context,
): Promise<string | undefined> {
  const life = childOf(signal);
  try {
    const pods = watch(narrowed(SecretUsers, { namespace }), life.signal);
    await Promise.race([pods.synced, pause(clock, LIST_LIMIT_MS, life.signal)]);
    if (!pods.isSynced) throw new Error(`cannot list pods: ${pods.failure ?? 'no answer'}`);
    return pods.list().find((pod) => usesSecret(pod, name))?.metadata.name;
  } finally {
    life.abort();
  }
}
