import { BlockList, isIP } from 'node:net';
import { ConfigError } from './errors.js';

/** A URL's host without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(
    url.port || (url.protocol === 'https:' ? 443 : url.protocol === 'http:' ? 80 : 1080),
  );
}

/** The error does not quote the URL, which may hold a password. */
export function checkedProxyUrl(text: string, source: string): string {
  const spelled = text.includes('://') ? text : `http://${text}`;
  if (!URL.canParse(spelled) || !/^(https?|socks5h?):/i.test(spelled)) {
    throw new ConfigError(`${source} is not an http, https or socks5 URL`);
  }
  return spelled;
}

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose, by Go's rules: loopback has none. */
export function proxyFromEnvironment(server: string, env: NodeJS.Dict<string>): string | undefined {
  const variable = (name: string): string =>
    [env[name], env[name.toLowerCase()]].find(Boolean) ?? '';
  const url = new URL(server);
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  if (variable(name) === '') return undefined;
  const exemptions = ['localhost', '127.0.0.0/8', '::1', ...variable('NO_PROXY').split(',')];
  if (exemptions.some((rule) => exempts(rule.trim().toLowerCase(), url))) return undefined;
  return checkedProxyUrl(variable(name), `$${name}`);
}

function exempts(rule: string, url: URL): boolean {
  if (rule === '*') return true;
  const host = hostOf(url);
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (bits !== undefined) return inSubnet(host, network, Number(bits));
  const [, name = rule, port] = (isIP(rule) ? null : /^\[?(.*?)\]?(?::(\d+))?$/.exec(rule)) ?? [];
  if (name === '' || (port !== undefined && Number(port) !== portOf(url))) return false;
  if (isIP(name)) return inSubnet(host, name, isIP(name) === 4 ? 32 : 128);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, bits: number): boolean {
  const family = isIP(network);
  if (family === 0 || family !== isIP(host) || bits > (family === 4 ? 32 : 128)) return false;
  const type = family === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, type);
  return subnet.check(host, type);
}
