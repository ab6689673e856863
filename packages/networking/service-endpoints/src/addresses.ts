const LEADING_ZEROS = /\b0+(?=[\da-f])/gi;
const MAPPED_IPV4 = /^::ffff:([\da-f]+):([\da-f]+)$/;
/** Unspecified, loopback, link-local and link-local multicast. */
const SPECIAL_IPV4 = /^(0\.0\.0\.0$|127\.|169\.254\.|224\.0\.0\.)/;
const SPECIAL_IPV6 = /^(::$|::1$|fe[89ab][\da-f]:|ff[\da-f]2:)/;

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

/** Whether the apiserver refuses a canonical address in an endpoint, though it takes it in a pod's status. */
export function isSpecialAddress(address: string): boolean {
  return SPECIAL_IPV4.test(address) || SPECIAL_IPV6.test(address);
}

/** The family of a canonical address. */
export function familyOf(address: string): 'IPv4' | 'IPv6' {
  return address.includes(':') ? 'IPv6' : 'IPv4';
}
