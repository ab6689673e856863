import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import forge from 'node-forge';

const DAY_MS = 86_400_000;
const { asn1, pki } = forge;

/** A certificate, signed by `issuer` or by itself. `cert` has the chain, less the root. */
export function issue(
  name,
  {
    issuer = undefined,
    groups = [],
    isAuthority = false,
    usage = 'clientAuth',
    lifeMs = DAY_MS,
  } = {},
) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = privateKey.export({ type: 'pkcs1', format: 'pem' });
  const subject = [
    ...groups.map((value) => ({ shortName: 'O', value })),
    { shortName: 'CN', value: name },
  ].map((field) => ({ ...field, valueTagClass: asn1.Type.UTF8 }));
  const draft = pki.createCertificate();
  draft.publicKey = pki.publicKeyFromPem(publicKey.export({ type: 'spki', format: 'pem' }));
  draft.serialNumber = `01${randomBytes(8).toString('hex')}`;
  draft.validity.notBefore = new Date(Date.now() - 2 * DAY_MS);
  draft.validity.notAfter = new Date(Date.now() + lifeMs);
  draft.setSubject(subject);
  draft.setIssuer(issuer?.subject ?? subject);
  draft.setExtensions([
    isAuthority ? { name: 'basicConstraints', cA: true } : { name: 'extKeyUsage', [usage]: true },
  ]);
  // forge's own RSA is slow under jest, so Node signs.
  const signer = {
    sign: () =>
      sign(
        'sha256',
        Buffer.from(asn1.toDer(draft.tbsCertificate).getBytes(), 'binary'),
        issuer?.key ?? key,
      ).toString('binary'),
  };
  draft.sign(signer, forge.md.sha256.create());
  const alone = pki.certificateToPem(draft);
  return { key, subject, alone, cert: alone + (issuer?.issuer ? issuer.cert : ''), issuer };
}
