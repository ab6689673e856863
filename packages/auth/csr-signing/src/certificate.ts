import { webcrypto } from 'node:crypto';
import { SUBJECT_ATTRIBUTES, type Request, type Subject } from '@kcm/certificate-requests';
import { AsnConvert } from '@peculiar/asn1-schema';
import * as asn from '@peculiar/asn1-x509';
import * as x509 from '@peculiar/x509';
import type { Authority } from './authority.js';
import { keyUsageBits, purposesOf } from './usages.js';
import type { Validity } from './validity.js';

const PRINTABLE = /^[A-Za-z0-9 '()+,\-./:=?]*$/;

/** Whether the requester has shown that they hold the private key. */
export async function isSelfSigned({ der }: Request): Promise<boolean> {
  try {
    return await new x509.Pkcs10CertificateRequest(der).verify();
  } catch {
    return false;
  }
}

/** Resolves to PEM. Of the request it takes the subject, the names and the public key. */
export async function issue(
  request: Request,
  usages: readonly string[],
  { notBefore, notAfter }: Validity,
  authority: Authority,
): Promise<string> {
  const { key, algorithm } = authority;
  const pkcs8 = key.export({ type: 'pkcs8', format: 'der' });
  const issuer = new x509.X509Certificate(new Uint8Array(authority.certificate.raw));
  const subject = nameOf(request.subject);

  const bits = keyUsageBits(usages);
  const purposes = purposesOf(usages);
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const names = alternativeNamesOf(request);
  const extensions = [
    // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the enum's values are these bits
    bits !== 0 && new x509.KeyUsagesExtension(bits, true),
    purposes.length > 0 && new x509.ExtendedKeyUsageExtension(purposes),
    new x509.BasicConstraintsExtension(false, undefined, true),
    keyId !== undefined && new x509.AuthorityKeyIdentifierExtension(keyId),
    // RFC 5280 makes the names critical when there is no subject.
    names.length > 0 &&
      new x509.Extension(
        asn.id_ce_subjectAltName,
        subject.length === 0,
        AsnConvert.serialize(new asn.SubjectAlternativeName(names)),
      ),
  ];
  const certificate = await x509.X509CertificateGenerator.create({
    subject: new x509.Name(AsnConvert.serialize(subject)),
    issuer: issuer.subjectName,
    notBefore: toTheSecond(notBefore),
    notAfter: toTheSecond(notAfter),
    publicKey: request.publicKey,
    extensions: extensions.filter((extension) => extension !== false),
    signingAlgorithm: algorithm,
    signingKey: await webcrypto.subtle.importKey('pkcs8', pkcs8, algorithm, false, ['sign']),
  });
  return `${certificate.toString('pem')}\n`;
}

/** The values of one attribute share a set, which DER sorts by their encoding. */
function nameOf(subject: Subject): asn.Name {
  const sets = SUBJECT_ATTRIBUTES.map(([field, type]) =>
    subject[field]
      .map((text) => {
        const value = PRINTABLE.test(text) ? { printableString: text } : { utf8String: text };
        const item = new asn.AttributeTypeAndValue({ type, value: new asn.AttributeValue(value) });
        return { item, der: Buffer.from(AsnConvert.serialize(item)) };
      })
      .sort((a, b) => a.der.compare(b.der))
      .map(({ item }) => item),
  );
  return new asn.Name(
    sets.filter((set) => set.length > 0).map((set) => new asn.RelativeDistinguishedName(set)),
  );
}

function alternativeNamesOf(request: Request): asn.GeneralName[] {
  return [
    ...request.dnsNames.map((dNSName) => ({ dNSName })),
    ...request.emailAddresses.map((rfc822Name) => ({ rfc822Name })),
    ...request.ipAddresses.map((iPAddress) => ({ iPAddress })),
    ...request.uris.map((uniformResourceIdentifier) => ({ uniformResourceIdentifier })),
  ].map((name) => new asn.GeneralName(name));
}

/** X.509 forbids fractions of a second. */
function toTheSecond(time: number): Date {
  return new Date(time - (time % 1000));
}
