import type { Secret } from '@kcm/core';
import { expiryOf, textOf } from '@kcm/token-secrets';

const NAME = /^bootstrap-token-([a-z0-9]{6})$/;

export interface SigningToken {
  readonly id: string;
  readonly secret: Uint8Array;
  readonly expiresAt: number;
}

/** The token in a Secret, or a clause that says why it signs nothing. */
export function signingTokenIn(secret: Secret, now: number): SigningToken | string {
  const id = NAME.exec(secret.metadata.name)?.[1];
  const key = Buffer.from(secret.data?.['token-secret'] ?? '', 'base64');
  const expiresAt = expiryOf(secret);
  if (!id) return 'its name is not bootstrap-token- and six small letters or digits';
  if (textOf(secret, 'token-id') !== id) return 'its token-id is not the one in its name';
  if (key.length === 0) return 'it has no token-secret';
  if (textOf(secret, 'usage-bootstrap-signing') !== 'true') {
    return 'its usage-bootstrap-signing is not "true"';
  }
  return expiresAt > now ? { id, secret: key, expiresAt } : 'it has expired';
}
