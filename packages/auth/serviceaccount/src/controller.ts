import {
  allow,
  defineController,
  isTerminating,
  keyOf,
  named,
  Namespaces,
  referenced,
  ServiceAccounts,
  type KubeObject,
} from '@kcm/core';

const ACCOUNT = 'default';

/** Keeps a ServiceAccount named `default` in every namespace that is not being deleted. */
export const serviceAccountController = defineController({
  name: 'serviceaccount-controller',
  aliases: ['serviceaccount'],
  serviceAccount: 'service-account-controller',
  queueName: 'serviceaccount',
  eventSource: false,
  for: Namespaces.select(),
  related: {
    accounts: referenced(named(ServiceAccounts.select(), ACCOUNT), ({ metadata }: KubeObject) => [
      keyOf({ namespace: metadata.name, name: ACCOUNT }),
    ]),
  },
  permissions: [allow(ServiceAccounts, 'create')],

  async reconcile(namespace, { related, api, explain }) {
    if (isTerminating(namespace) || related.accounts.length > 0) return;
    explain(`It has no ServiceAccount named ${ACCOUNT}, so one is made.`);
    await api.create(ServiceAccounts, {
      metadata: { namespace: namespace.metadata.name, name: ACCOUNT },
    });
  },
});
