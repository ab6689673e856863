import { messageOf, type CertificateSigningRequest } from '@kcm/core';

/** The attributes that a certificate's subject may have. Any other in a request is left out. */
export type Subject = Readonly<
  Record<
    | 'country'
    | 'province'
    | 'locality'
    | 'street'
    | 'postalCode'
    | 'organization'
    | 'unit'
    | 'commonName'
    | 'serialNumber',
    readonly string[]
  >
>;

/** All that is taken from a PKCS #10 request. Rules judge this, and a certificate is made of this. */
export interface Request {
  readonly subject: Subject;
  readonly dnsNames: readonly string[];
  readonly emailAddresses: readonly string[];
  readonly ipAddresses: readonly string[];
  readonly uris: readonly string[];
  /** A SubjectPublicKeyInfo, in DER. */
  readonly publicKey: ArrayBuffer;
  /** The whole request, for checking its signature. */
  readonly der: Uint8Array<ArrayBuffer>;
}

/** Resolves to the request, or to a clause that says why it cannot be read. */
export async function readRequest({ spec }: CertificateSigningRequest): Promise<Request | string> {
  const { parseRequest } = await import('./pkcs10.js');
  try {
    return parseRequest(Buffer.from(spec.request, 'base64').toString('latin1'));
  } catch (error) {
    return `the request cannot be read: ${messageOf(error)}`;
  }
}
