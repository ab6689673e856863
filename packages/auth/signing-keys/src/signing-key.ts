import { createPrivateKey, type KeyObject } from 'node:crypto';

/** A private key, and the names of the algorithm that goes with it. */
export interface SigningKey {
  readonly key: KeyObject;
  /** For WebCrypto. */
  readonly algorithm: {
    readonly name: string;
    readonly namedCurve?: string;
    readonly hash?: string;
  };
  /** For a JWT. Absent if the apiserver accepts no token signed with such a key. */
  readonly alg?: string;
}

const ecdsa = (namedCurve: string, bits: number) => ({
  algorithm: { name: 'ECDSA', namedCurve, hash: `SHA-${bits}` },
  alg: `ES${bits}`,
});

const ALGORITHMS = new Map<string, Omit<SigningKey, 'key'>>([
  ['rsa', { algorithm: { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }, alg: 'RS256' }],
  ['prime256v1', ecdsa('P-256', 256)],
  ['secp384r1', ecdsa('P-384', 384)],
  ['secp521r1', ecdsa('P-521', 512)],
  ['ed25519', { algorithm: { name: 'Ed25519' } }],
]);

/** Reads a key from PEM: PKCS #1, SEC 1 or PKCS #8. Its errors never quote the text. */
export function parseSigningKey(pem: string): SigningKey {
  const key = privateKeyIn(pem);
  const type = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? 'unknown';
  const supported = ALGORITHMS.get(type);
  if (supported) return { key, ...supported };
  throw new Error(
    `its key is ${type}, and must be RSA, Ed25519, or ECDSA on P-256, P-384 or P-521`,
  );
}

function privateKeyIn(pem: string): KeyObject {
  if (!/-----BEGIN [A-Z ]*PRIVATE KEY-----/.test(pem)) {
    throw new Error('it holds no PEM private key');
  }
  if (/BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: 4,ENCRYPTED/.test(pem)) {
    throw new Error('its key is encrypted, and the manager has no passphrase');
  }
  try {
    return createPrivateKey(pem);
  } catch (cause) {
    throw new Error('its private key is damaged', { cause });
  }
}
