import { FlattenedSign } from 'jose/jws/flattened/sign';
import { flattenedVerify } from 'jose/jws/flattened/verify';
import type { SigningToken } from './signing-tokens.js';

/** A JWS without its payload. kubeadm makes its own and compares the text, so the header's order counts. */
export async function sign(content: string, { id, secret }: SigningToken): Promise<string> {
  const jws = await new FlattenedSign(Buffer.from(content))
    .setProtectedHeader({ alg: 'HS256', kid: id })
    .sign(secret);
  return `${jws.protected ?? ''}..${jws.signature}`;
}

/** Whether `sign` would give this text. */
export async function isSignature(
  text: string,
  content: string,
  { id, secret }: SigningToken,
): Promise<boolean> {
  const header = base64url(JSON.stringify({ alg: 'HS256', kid: id }));
  const signature = Buffer.from(text.slice(header.length + 2), 'base64url').toString('base64url');
  if (text !== `${header}..${signature}`) return false;
  const jws = { protected: header, payload: base64url(content), signature };
  return flattenedVerify(jws, secret).then(
    () => true,
    () => false,
  );
}

function base64url(text: string): string {
  return Buffer.from(text).toString('base64url');
}
