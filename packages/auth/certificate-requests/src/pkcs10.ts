// The apiserver's admission and a person who approves have judged a request as Go reads it. Whatever
// could be read in two ways is refused here, so that nothing is signed that they did not see.
import { CertificationRequest, type CertificationRequestInfo } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import {
  Extensions,
  id_ce_subjectAltName,
  SubjectAlternativeName,
  type Attribute,
  type AttributeValue,
  type Extension,
  type GeneralName,
  type Name,
} from '@peculiar/asn1-x509';
import type { Request, Subject } from './request.js';
import { SUBJECT_ATTRIBUTES } from './subject.js';

const BLOCK = /-----BEGIN CERTIFICATE REQUEST-----([A-Za-z0-9+/=\s]+)-----END /;
const PLAIN_FIRST_BLOCK =
  /^-----BEGIN CERTIFICATE REQUEST-----\r?\n[A-Za-z0-9+/=\r\n]+\n-----END CERTIFICATE REQUEST-----\r?\n/;
const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';

export function parseRequest(pem: string): Request {
  const der = new Uint8Array(firstBlockOf(pem));
  const { certificationRequestInfo: info } = parseExactly(der, CertificationRequest);
  const names = alternativeNames(info);
  return {
    subject: subjectOf(info.subject),
    dnsNames: names.flatMap(({ dNSName }) => dNSName ?? []),
    emailAddresses: names.flatMap(({ rfc822Name }) => rfc822Name ?? []),
    ipAddresses: names.flatMap(({ iPAddress }) => iPAddress ?? []),
    uris: names.flatMap(({ uniformResourceIdentifier }) => uniformResourceIdentifier ?? []),
    publicKey: AsnConvert.serialize(info.subjectPKInfo),
    der,
  };
}

/** Kubernetes passes over a block that it cannot read, so the first of several must be beyond doubt. */
function firstBlockOf(pem: string): Buffer {
  const base64 = BLOCK.exec(pem)?.[1]?.replace(/\s/g, '');
  if (!base64) throw new Error('it holds no plain PEM block of a CERTIFICATE REQUEST');
  const der = Buffer.from(base64, 'base64');
  const isAlone = pem.split('-----BEGIN').length === 2;
  if (isAlone || (PLAIN_FIRST_BLOCK.test(pem) && der.toString('base64') === base64)) return der;
  throw new Error('it holds several PEM blocks, and does not begin with a faultless one');
}

/** If writing a value back gives other bytes, reading it lost or mended something. */
function parseExactly<T>(der: Uint8Array, type: new () => T): T {
  const value = AsnConvert.parse(der, type);
  if (!Buffer.from(AsnConvert.serialize(value)).equals(der))
    throw new Error('it is not strict DER');
  return value;
}

function subjectOf(name: Name): Subject {
  const attributes = Array.from(name).flatMap((set) => Array.from(set));
  const entries = SUBJECT_ATTRIBUTES.map(([field, id]) => {
    const values = attributes
      .filter(({ type }) => type === id)
      .flatMap(({ value }) => textOf(value) ?? []);
    // Kubernetes reads only the last of these, and an empty one as none.
    const isSingle = field === 'commonName' || field === 'serialNumber';
    return [field, isSingle ? values.slice(-1).filter(Boolean) : values];
  });
  return Object.fromEntries(entries) as Subject;
}

/** The text that Kubernetes reads, which passes over a UniversalString and ends a BMPString at its terminator. */
function textOf(value: AttributeValue): string | undefined {
  const { printableString, utf8String, ia5String, teletexString, bmpString } = value;
  if (value.universalString !== undefined) return undefined;
  const text =
    printableString ?? utf8String ?? ia5String ?? teletexString ?? bmpString?.replace(/\0$/, '');
  // Parsers do not agree on the character set of a TeletexString.
  if (text === undefined || /[\x80-\xff]/.test(teletexString ?? '')) {
    throw new Error('its subject has a value that can be read in several ways');
  }
  return text;
}

/** Kubernetes reads only the first value, and passes over the whole attribute if any value is not DER. */
function extensionsIn({ values: [value, another] }: Attribute): Extension[] {
  if (another) throw new Error('it has two lists of extensions');
  const options = { berOptions: { encodingRules: 'DER' } } as const;
  return value ? Array.from(AsnConvert.parse(value, Extensions, options)) : [];
}

function alternativeNames({ attributes }: CertificationRequestInfo): GeneralName[] {
  const [extension, another] = Array.from(attributes)
    .filter(({ type }) => type === EXTENSION_REQUEST)
    .flatMap(extensionsIn)
    .filter(({ extnID }) => extnID === id_ce_subjectAltName);
  if (another) throw new Error('it has two lists of alternative names');
  if (!extension) return [];
  const der = new Uint8Array(extension.extnValue.buffer);
  return Array.from(parseExactly(der, SubjectAlternativeName));
}
