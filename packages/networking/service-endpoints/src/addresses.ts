const LEADING_ZEROS = /\b0+(?=[\da-f])/gi;
const MAPPED_IPV4 = /^::ffff:([\da-f]+):([\da-f]+)$/;

/** An address as a slice must spell it. A pod's status may hold `010.0.0.1` or `FD00:0::1`. */
export function canonicalAddress(text: string): string {
  const trimmed = text.replace(LEADING_ZEROS, '');
  if (!trimmed.includes(':')) return trimmed;
  const ipv6 = new URL(`http://[${trimmed}]`).hostname.slice(1, -1);
  const halves = MAPPED_IPV4.exec(ipv6)?.slice(1);
  if (!halves) return ipv6;
  return halves
    .map((hex) => parseInt(hex, 16))
    .flatMap((half) => [half >> 8, half & 0xff])
    .join('.');
}

/** The family of a canonical address. */
export function familyOf(address: string): 'IPv4' | 'IPv6' {
  return address.includes(':') ? 'IPv6' : 'IPv4';
}
