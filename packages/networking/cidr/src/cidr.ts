import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

export type Family = 'IPv4' | 'IPv6';
export const BITS = { IPv4: 32, IPv6: 128 } as const;

/** A range of addresses, from `first` to `last` inclusive. */
export interface Cidr {
  readonly family: Family;
  readonly prefix: number;
  readonly first: bigint;
  readonly last: bigint;
}

/** Reads `10.0.0.0/24` as Kubernetes does: leading zeros are decimal, and host bits are dropped. */
export function parseCidr(text: string): Cidr | undefined {
  const [, addressText = '', prefixText] = /^(.*)\/(\d{1,3})$/.exec(text) ?? [];
  const address = parseAddress(addressText);
  const prefix = Number(prefixText);
  if (!address || prefix > address.prefix) return undefined;
  const hostMask = (1n << BigInt(address.prefix - prefix)) - 1n;
  return { ...address, prefix, first: address.first & ~hostMask, last: address.first | hostMask };
}

/** An address, as the range that holds only it. */
export function parseAddress(text: string): Cidr | undefined {
  const plain = text.replace(/\b0+(?=[\da-f])/gi, '');
  if (isIP(plain) === 0 || plain.includes('%')) return undefined;
  const bytes = Buffer.from(ipaddr.parse(plain).toByteArray());
  const family = bytes.length === 4 ? 'IPv4' : 'IPv6';
  const value = BigInt(`0x${bytes.toString('hex')}`);
  return { family, prefix: BITS[family], first: value, last: value };
}

export function formatCidr({ family, first, prefix }: Omit<Cidr, 'last'>): string {
  const bytes = Buffer.from(first.toString(16).padStart(BITS[family] / 4, '0'), 'hex');
  const address = ipaddr.fromByteArray([...bytes]);
  const text = address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString();
  return `${text}/${prefix}`;
}

export function contains(outer: Cidr, inner: Cidr): boolean {
  return outer.family === inner.family && outer.first <= inner.first && inner.last <= outer.last;
}

export function overlaps(a: Cidr, b: Cidr): boolean {
  return contains(a, b) || contains(b, a);
}
