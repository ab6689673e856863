import { createPrivateKey, type KeyObject } from 'node:crypto';

/** A private key, and the size of the SHA-2 hash that goes with it. */
export interface SigningKey {
  readonly key: KeyObject;
  /** Absent for RSA. */
  readonly curve?: string;
  readonly hashBits: number;
}

const CURVES = new Map([
  ['prime256v1', { curve: 'P-256', hashBits: 256 }],
  ['secp384r1', { curve: 'P-384', hashBits: 384 }],
  ['secp521r1', { curve: 'P-521', hashBits: 512 }],
]);

/** Reads an RSA or ECDSA key from PEM: PKCS #1, SEC 1 or PKCS #8. Its errors never quote the text. */
export function parseSigningKey(pem: string): SigningKey {
  const key = privateKeyIn(pem);
  if (key.asymmetricKeyType === 'rsa') return { key, hashBits: 256 };
  const curve = key.asymmetricKeyDetails?.namedCurve;
  const supported = CURVES.get(curve ?? '');
  if (supported) return { key, ...supported };
  const type = curve ?? key.asymmetricKeyType ?? 'unknown';
  throw new Error(`its key is ${type}, and must be RSA, or ECDSA on P-256, P-384 or P-521`);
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
