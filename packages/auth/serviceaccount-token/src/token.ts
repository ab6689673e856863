import { createHash, createPublicKey } from 'node:crypto';
import { messageOf, readTextFile, type KubeObject } from '@kcm/core';
import { parseSigningKey, type SigningKey } from '@kcm/signing-keys';

export const KEY_FLAG = 'service-account-private-key-file';
/** RFC 7518 requires it, and so does the JWT library. */
const LEAST_RSA_BITS = 2048;

type TokenKey = Required<Pick<SigningKey, 'key' | 'alg'>>;

export async function readTokenKey(path: string): Promise<TokenKey> {
  const pem = await readTextFile(path, `--${KEY_FLAG}`);
  try {
    const { key, alg } = parseSigningKey(pem);
    if (!alg)
      throw new Error('the apiserver accepts only tokens that are signed with RSA or ECDSA');
    const bits = key.asymmetricKeyDetails?.modulusLength ?? Infinity;
    if (bits >= LEAST_RSA_BITS) return { key, alg };
    throw new Error(`its RSA key has ${bits} bits, and needs ${LEAST_RSA_BITS}`);
  } catch (cause) {
    throw new Error(`--${KEY_FLAG} ${JSON.stringify(path)}: ${messageOf(cause)}`, { cause });
  }
}

/** A token that never expires. The apiserver accepts it while both the account and the Secret exist. */
export async function signToken(
  { metadata: { namespace = '', name, uid } }: KubeObject,
  secretName: string,
  { key, alg }: TokenKey,
): Promise<string> {
  const { SignJWT } = await import('jose/jwt/sign');
  // The apiserver finds the key to verify with by this.
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const kid = createHash('sha256').update(publicKey).digest('base64url');
  return new SignJWT({
    iss: 'kubernetes/serviceaccount',
    'kubernetes.io/serviceaccount/namespace': namespace,
    'kubernetes.io/serviceaccount/secret.name': secretName,
    'kubernetes.io/serviceaccount/service-account.name': name,
    'kubernetes.io/serviceaccount/service-account.uid': uid,
    sub: `system:serviceaccount:${namespace}:${name}`,
  })
    .setProtectedHeader({ alg, kid })
    .sign(key);
}
