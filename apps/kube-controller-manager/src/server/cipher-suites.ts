import { ConfigError } from '@kcm/core';

/** As in Go, these cannot be turned off. */
const TLS_1_3 = [
  'TLS_AES_128_GCM_SHA256',
  'TLS_AES_256_GCM_SHA384',
  'TLS_CHACHA20_POLY1305_SHA256',
];
const TLS_1_2 =
  /^TLS_(?:(ECDHE_(?:ECDSA|RSA))|RSA)_WITH_(AES_128_(?:CBC_SHA(?:256)?|GCM_SHA256)|AES_256_(?:CBC_SHA|GCM_SHA384)|CHACHA20_POLY1305(?:_SHA256)?)$/;

/** `--tls-cipher-suites` in OpenSSL's spelling. */
export function openSslCiphers(names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const older = names.filter((name) => !TLS_1_3.includes(name));
  return [...TLS_1_3, ...older.map(openSslName)].join(':');
}

function openSslName(name: string): string {
  const [, exchange, cipher] = TLS_1_2.exec(name) ?? [];
  if (!cipher) {
    const why = /RC4|3DES/.test(name) ? 'is broken, and not supported' : 'is not a cipher suite';
    throw new ConfigError(`--tls-cipher-suites: ${name} ${why}`);
  }
  const short = cipher.replace('AES_', 'AES').replace('_CBC', '').replace('1305_SHA256', '1305');
  return (exchange ? `${exchange}_${short}` : short).replaceAll('_', '-');
}
