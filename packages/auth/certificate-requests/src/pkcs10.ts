// The apiserver's admission and a person who approves have judged a request as Go reads it. Whatever
// could be read in two ways is refused here, so that nothing is signed that they did not see.
import { CertificationRequest, type CertificationRequestInfo } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import {
  Extensions,
  id_ce_subjectAltName,
  SubjectAlternativeName,
  type AttributeValue,
  type GeneralName,
  type Name,
} from '@peculiar/asn1-x509';
import type { Request, Subject } from './request.js';
import { SUBJECT_ATTRIBUTES } from './subject.js';

const BLOCK = /-----BEGIN CERTIFICATE REQUEST-----([A-Za-z0-9+/=\s]+)-----END /;
const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';

export function parseRequest(pem: string): Request {
  const base64 = BLOCK.exec(pem)?.[1];
  if (!base64 || pem.split('-----BEGIN').length > 2) {
    throw new Error('it must hold exactly one PEM block, a CERTIFICATE REQUEST');
  }
  const der = new Uint8Array(Buffer.from(base64, 'base64'));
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
    const values = attributes.filter(({ type }) => type === id).map(({ value }) => textOf(value));
    // Kubernetes reads only the last of these, and an empty one as none.
    const isSingle = field === 'commonName' || field === 'serialNumber';
    return [field, isSingle ? values.slice(-1).filter(Boolean) : values];
  });
  return Object.fromEntries(entries) as Subject;
}

function textOf(value: AttributeValue): string {
  const { printableString, utf8String, ia5String, teletexString, bmpString } = value;
  const text = printableString ?? utf8String ?? ia5String ?? teletexString ?? bmpString;
  if (text === undefined) throw new Error('its subject has a value that Kubernetes does not read');
  return text;
}

function alternativeNames({ attributes }: CertificationRequestInfo): GeneralName[] {
  const [extension, another] = Array.from(attributes)
    .filter(({ type }) => type === EXTENSION_REQUEST)
    .flatMap(({ values }) => values.slice(0, 1))
    .flatMap((value) => Array.from(AsnConvert.parse(value, Extensions)))
    .filter(({ extnID }) => extnID === id_ce_subjectAltName);
  if (another) throw new Error('it has two lists of alternative names');
  if (!extension) return [];
  const der = new Uint8Array(extension.extnValue.buffer);
  return Array.from(parseExactly(der, SubjectAlternativeName));
}
