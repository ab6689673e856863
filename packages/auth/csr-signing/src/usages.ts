/** The names in `spec.usages` of each bit of KeyUsage, from the first. */
const KEY_USAGES = [
  ['digital signature', 'signing'],
  ['content commitment'],
  ['key encipherment'],
  ['data encipherment'],
  ['key agreement'],
  ['cert sign'],
  ['crl sign'],
  ['encipher only'],
  ['decipher only'],
];

const PURPOSES = [
  ['2.5.29.37.0', 'any'],
  ['1.3.6.1.5.5.7.3.1', 'server auth'],
  ['1.3.6.1.5.5.7.3.2', 'client auth'],
  ['1.3.6.1.5.5.7.3.3', 'code signing'],
  ['1.3.6.1.5.5.7.3.4', 'email protection', 's/mime'],
  ['1.3.6.1.5.5.7.3.5', 'ipsec end system'],
  ['1.3.6.1.5.5.7.3.6', 'ipsec tunnel'],
  ['1.3.6.1.5.5.7.3.7', 'ipsec user'],
  ['1.3.6.1.5.5.7.3.8', 'timestamping'],
  ['1.3.6.1.5.5.7.3.9', 'ocsp signing'],
  ['1.3.6.1.4.1.311.10.3.3', 'microsoft sgc'],
  ['2.16.840.1.113730.4.1', 'netscape sgc'],
] as const;

export function keyUsageBits(usages: readonly string[]): number {
  return KEY_USAGES.reduce(
    (bits, names, bit) => (names.some((name) => usages.includes(name)) ? bits | (1 << bit) : bits),
    0,
  );
}

/** The object identifiers for ExtendedKeyUsage. */
export function purposesOf(usages: readonly string[]): string[] {
  return PURPOSES.filter(([, ...names]) => names.some((name) => usages.includes(name))).map(
    ([id]) => id,
  );
}
