// Node can sign but cannot make a certificate, and the libraries that can would stay in memory for
// good. This is the one certificate that we need, in the structure of RFC 5280.
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIPv4, isIPv6 } from 'node:net';

const HOUR_MS = 3_600_000;
const LIFE_MS = 365 * 24 * HOUR_MS;

const TAG = {
  integer: 0x02,
  bits: 0x03,
  octets: 0x04,
  oid: 0x06,
  text: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  dnsName: 0x82,
  ipAddress: 0x87,
  version: 0xa0,
  extensions: 0xa3,
};
const OID = {
  commonName: '550403',
  altNames: '551d11',
  extendedKeyUsage: '551d25',
  serverAuth: '2b06010505070301',
  ecdsaWithSha256: '2a8648ce3d040302',
};

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A serving certificate for these DNS names and IP addresses, good for a year. */
export function selfSigned(hosts: readonly string[], now: number): KeyPair {
  // An elliptic key takes a millisecond to make, where RSA takes hundreds.
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = sequence(oid(OID.ecdsaWithSha256));
  const commonName = der(TAG.text, Buffer.from(`localhost@${Math.floor(now / 1000)}`));
  const name = sequence(der(TAG.set, sequence(oid(OID.commonName), commonName)));
  const extensions = sequence(
    extension(OID.extendedKeyUsage, oid(OID.serverAuth)),
    extension(OID.altNames, ...hosts.map(altName)),
  );
  const body = sequence(
    der(TAG.version, der(TAG.integer, Buffer.of(2))),
    der(TAG.integer, Buffer.of(1), randomBytes(15)),
    algorithm,
    name,
    sequence(time(now - HOUR_MS), time(now + LIFE_MS)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(TAG.extensions, extensions),
  );
  const signature = der(TAG.bits, Buffer.of(0), sign('sha256', body, privateKey));
  return {
    cert: new X509Certificate(sequence(body, algorithm, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size =
    length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.of(tag, ...size), content]);
}

function sequence(...parts: Buffer[]): Buffer {
  return der(TAG.sequence, ...parts);
}

function oid(hex: string): Buffer {
  return der(TAG.oid, Buffer.from(hex, 'hex'));
}

function extension(id: string, ...items: Buffer[]): Buffer {
  return sequence(oid(id), der(TAG.octets, sequence(...items)));
}

function time(ms: number): Buffer {
  const digits = new Date(ms).toISOString().replace(/[-T:]|\.\d+/g, '');
  return digits < '2050'
    ? der(TAG.utcTime, Buffer.from(digits.slice(2)))
    : der(TAG.generalizedTime, Buffer.from(digits));
}

function altName(host: string): Buffer {
  if (isIPv4(host)) return der(TAG.ipAddress, Buffer.from(host.split('.').map(Number)));
  if (!isIPv6(host)) return der(TAG.dnsName, Buffer.from(host));
  // A URL spells an address in hexadecimal groups alone, and has no room for a zone.
  const spelled = new URL(`http://[${host.replace(/%.*/, '')}]`).hostname.slice(1, -1);
  const [head = '', tail = ''] = spelled
    .split('::')
    .map((half) => half.replace(/\w+:?/g, (group) => group.replace(':', '').padStart(4, '0')));
  return der(TAG.ipAddress, Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex'));
}
