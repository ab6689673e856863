import {
  keyOf,
  narrowed,
  Secrets,
  type IndexedView,
  type KubeObject,
  type ObjectName,
  type Secret,
} from '@kcm/core';

export const ACCOUNT_NAME = 'kubernetes.io/service-account.name';
export const ACCOUNT_UID = 'kubernetes.io/service-account.uid';

/** The Secrets that hold long-lived service account tokens. No other Secret is sent or cached. */
export const AccountTokens: IndexedView<Secret> = narrowed(Secrets, {
  fieldSelector: 'type=kubernetes.io/service-account-token',
});

export function accountOf({ metadata }: Secret): ObjectName {
  return { namespace: metadata.namespace, name: metadata.annotations?.[ACCOUNT_NAME] ?? '' };
}

export function accountKeysOf(secret: Secret): string[] {
  return [keyOf(accountOf(secret))];
}

/** A Secret that gives a uid does not pass to a later account of the same name. */
export function belongsTo(secret: Secret, account: KubeObject | undefined): boolean {
  if (account?.metadata.name !== accountOf(secret).name) return false;
  const uid = secret.metadata.annotations?.[ACCOUNT_UID];
  return !uid || uid === account.metadata.uid;
}
