import { expect, it } from '@jest/globals';
import { CertificationRequest } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import {
  AttributeTypeAndValue,
  AttributeValue,
  Name,
  RelativeDistinguishedName,
} from '@peculiar/asn1-x509';
import fc from 'fast-check';
import { makeRequest, nodeSubject, x509 } from './pki.fixture.js';
import { readRequest } from './request.js';
import {
  APISERVER_CLIENT,
  breachOf,
  KUBELET_CLIENT,
  KUBELET_SERVING,
  LEGACY_UNKNOWN,
} from './signer-rules.js';

const read = async (...args) => readRequest({ spec: await makeRequest(...args) });
const NODE = nodeSubject('a');
const DNS = { type: 'dns', value: 'a.example' };
const IP = { type: 'ip', value: '192.0.2.1' };
const EMAIL = { type: 'email', value: 'a@example.com' };
const URI = { type: 'url', value: 'spiffe://a' };
const CLIENT = ['digital signature', 'client auth'];
const SERVER = ['digital signature', 'server auth'];

it.each([
  [KUBELET_CLIENT, NODE, undefined, CLIENT, undefined],
  [KUBELET_CLIENT, NODE, undefined, [...CLIENT, 'key encipherment'], undefined],
  [KUBELET_CLIENT, NODE, undefined, ['client auth'], '"digital signature" is required'],
  [KUBELET_CLIENT, NODE, undefined, [...CLIENT, 'server auth'], '"server auth" is not allowed'],
  [KUBELET_CLIENT, [...NODE, { O: ['system:masters'] }], undefined, CLIENT, 'organization'],
  [KUBELET_CLIENT, NODE.slice(1), undefined, CLIENT, 'organization'],
  [KUBELET_CLIENT, NODE.slice(0, 1), undefined, CLIENT, 'common name'],
  [KUBELET_CLIENT, [...NODE, { CN: ['admin'] }], undefined, CLIENT, 'common name'],
  [KUBELET_CLIENT, NODE, [DNS], CLIENT, 'DNS'],
  [KUBELET_CLIENT, NODE, [IP], CLIENT, 'IP'],
  [KUBELET_CLIENT, NODE, [EMAIL], CLIENT, 'Email'],
  [KUBELET_CLIENT, NODE, [URI], CLIENT, 'URI'],
  [KUBELET_SERVING, NODE, [DNS], SERVER, undefined],
  [KUBELET_SERVING, NODE, [IP], [...SERVER, 'key encipherment'], undefined],
  [KUBELET_SERVING, NODE, undefined, SERVER, 'DNS or IP'],
  [KUBELET_SERVING, NODE, [DNS, EMAIL], SERVER, 'Email'],
  [KUBELET_SERVING, NODE, [DNS, URI], SERVER, 'URI'],
  [KUBELET_SERVING, NODE, [DNS], [...SERVER, 'client auth'], '"client auth" is not allowed'],
  [KUBELET_SERVING, [{ CN: ['a'] }], [DNS], SERVER, 'organization'],
  [APISERVER_CLIENT, [{ CN: ['a'] }], [DNS, URI], ['client auth'], undefined],
  [
    APISERVER_CLIENT,
    [{ CN: ['a'] }],
    undefined,
    ['digital signature'],
    '"client auth" is required',
  ],
  [APISERVER_CLIENT, [{ CN: ['a'] }], undefined, [...CLIENT, 'cert sign'], '"cert sign" is not'],
  [LEGACY_UNKNOWN, [{ CN: ['a'] }], [EMAIL], ['any'], undefined],
])('%s judges %j with the names %j for %j: %s', async (signer, subject, names, usages, breach) => {
  expect(breachOf(signer, await read(subject, { names }), usages)).toEqual(
    breach && expect.stringContaining(breach),
  );
});

function organization(value) {
  const item = new AttributeTypeAndValue({ type: '2.5.4.10', value: new AttributeValue(value) });
  return new x509.Name(AsnConvert.serialize(new Name([new RelativeDistinguishedName([item])])));
}

it.each([
  [{ universalString: 'system:masters' }, []],
  [{ bmpString: 'ended\0' }, ['ended']],
  [{ teletexString: 'plain' }, ['plain']],
])('reads %j as Kubernetes does', async (value, texts) => {
  expect((await read(organization(value))).subject.organization).toEqual(texts);
});

it.each([{ teletexString: 'Z\xc3\xbcrich' }, { anyValue: Uint8Array.of(0x12, 1, 0x31).buffer }])(
  'refuses a value that it might not read as Kubernetes does (%#)',
  async (value) => {
    expect(await read(organization(value))).toMatch(/several ways/);
  },
);

it('takes no names from extensions that Kubernetes passes over', async () => {
  const { der } = await read(NODE, { names: [DNS] });
  const withValues = (change) => {
    const request = AsnConvert.parse(der, CertificationRequest);
    const [attribute] = request.certificationRequestInfo.attributes;
    attribute.values = change(new Uint8Array(attribute.values[0])).map(({ buffer }) => buffer);
    const base64 = Buffer.from(AsnConvert.serialize(request)).toString('base64');
    const pem = `-----BEGIN CERTIFICATE REQUEST-----\n${base64}\n-----END CERTIFICATE REQUEST-----`;
    return readRequest({ spec: { request: btoa(pem) } });
  };
  const withLongLength = ([tag, ...rest]) => Uint8Array.of(tag, 0x81, ...rest);
  expect(await withValues((value) => [value])).toMatchObject({ dnsNames: [DNS.value] });
  expect(await withValues((value) => [withLongLength(value)])).toMatch(/cannot be read/);
  expect(await withValues((value) => [value, withLongLength(value)])).toMatch(/cannot be read/);

  // Some tools write out that an extension is not critical.
  const spelt = (value) => {
    const [id, rest] = [value.slice(4, 9), value.slice(9)];
    return [Uint8Array.of(0x30, value[1] + 3, 0x30, value[3] + 3, ...id, 1, 1, 0, ...rest)];
  };
  expect(await withValues(spelt)).toMatchObject({ dnsNames: [DNS.value] });
});

it('never drops a byte-order mark, which hides a name from admission', async () => {
  const { request } = await makeRequest(organization({ utf8String: '###system:masters' }));
  const der = atob(atob(request).replace(/-----.*/g, '')).replace('###', '\xef\xbb\xbf');
  const pem = `-----BEGIN CERTIFICATE REQUEST-----\n${btoa(der)}\n-----END CERTIFICATE REQUEST-----\n`;
  const result = await readRequest({ spec: { request: btoa(pem) } });
  expect(result.subject?.organization ?? []).not.toContain('system:masters');
});

it('reads the first of two requests, unless Kubernetes might read the second', async () => {
  const first = atob((await makeRequest(NODE)).request);
  const second = atob((await makeRequest(nodeSubject('b'))).request);
  const before = (text) => readRequest({ spec: { request: btoa(text + second) } });
  expect((await before(first)).subject.commonName).toEqual(['system:node:a']);
  for (const faulty of [
    `x${first}`,
    first.replace('REQUEST-----', 'REQUEST-----\v'),
    first.replace('\n-----END', '=\n-----END'),
    first.replace('END CERTIFICATE', 'END OTHER'),
    `${first.trimEnd()}x\n`,
  ]) {
    expect(await before(faulty)).toMatch(/several PEM blocks/);
  }
});

it('refuses two lists of names', async () => {
  const extensions = [new x509.SubjectAlternativeNameExtension([IP])];
  expect(await read(NODE, { names: [DNS], extensions })).toMatch(/two lists/);
});

it('reads any subject and address as they were asked for', async () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  const groups = fc.array(fc.oneof(fc.constant(0), fc.nat(0xffff)), { minLength: 8, maxLength: 8 });
  const canonical = (address) => new URL(`http://[${address}]`).host;
  const property = fc.asyncProperty(text, groups, async (utf8String, numbers) => {
    const value = numbers.map((number) => number.toString(16)).join(':');
    const { subject, ipAddresses } = await read([{ CN: [{ utf8String }] }], {
      names: [{ type: 'ip', value }],
    });
    expect([subject.commonName, ipAddresses.map(canonical)]).toEqual([
      [utf8String],
      [canonical(value)],
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
