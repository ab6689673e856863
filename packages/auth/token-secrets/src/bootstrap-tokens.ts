import { narrowed, Secrets, type IndexedView, type Secret } from '@kcm/core';

/** The only Secrets that the apiserver takes for bootstrap tokens. */
export const BootstrapTokens: IndexedView<Secret> = narrowed(Secrets, {
  namespace: 'kube-system',
  fieldSelector: 'type=bootstrap.kubernetes.io/token',
});

/** RFC 3339 as the apiserver reads it, which allows an hour of one digit and a decimal comma. */
const TIME = /^(\d{4}-\d\d-\d\d)T([01]?\d|2[0-3])(:\d\d:\d\d)([.,]\d+)?(Z|[+-]\d\d:\d\d)$/;

/** One of a Secret's values, or the empty string. */
export function textOf({ data }: Pick<Secret, 'data'>, key: string): string {
  return Buffer.from(data?.[key] ?? '', 'base64').toString();
}

/**
 * When a token expires, in milliseconds since the epoch. That is `Infinity` without an expiration, and
 * `-Infinity` with one that cannot be read, since the apiserver then refuses the token.
 */
export function expiryOf(secret: Pick<Secret, 'data'>): number {
  const text = textOf(secret, 'expiration');
  if (!text) return Infinity;
  const [, day = '', hour = '', rest = '', fraction = '', zone = ''] = TIME.exec(text) ?? [];
  const time = Date.parse(
    `${day}T${hour.padStart(2, '0')}${rest}${fraction.replace(',', '.')}${zone}`,
  );
  // JavaScript would take 30 February for a day in March.
  return Number.isNaN(time) || !new Date(day).toISOString().startsWith(day) ? -Infinity : time;
}
