import { resolve } from 'node:path';
import type { ExecConfig, UserConfig } from './cluster-config.js';
import type { Section } from './kubeconfig-file.js';

const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** Reads one entry of a kubeconfig's `users`, for use on `cluster`. */
export function readUser(user: Section, cluster: Section): UserConfig {
  if (user.section('auth-provider')) {
    throw user.error('auth-provider is not supported; use an exec credential plugin');
  }
  const certificate = user.pem('client-certificate');
  const key = user.pem('client-key');
  if (certificate && !key) throw user.error('there is a client certificate but no client-key');
  const token = user.text('token');
  const tokenFile = user.file('tokenFile');
  const exec = user.section('exec');
  return {
    token: tokenFile ?? (token === undefined ? undefined : { text: token }),
    fallbackToken: tokenFile && token,
    certificate,
    key: certificate && key,
    exec: exec && readExec(exec, cluster),
    headers: { ...basicAuthentication(user), ...impersonation(user) },
  };
}

function readExec(exec: Section, cluster: Section): ExecConfig {
  const command = exec.text('command');
  const apiVersion = exec.text('apiVersion');
  if (command === undefined) throw exec.error('command is missing');
  if (apiVersion === undefined) throw exec.error('apiVersion is missing');
  if (exec.text('interactiveMode') === 'Always') {
    throw exec.error('the plugin needs a terminal (interactiveMode: Always), and there is none');
  }
  const env = exec.sections('env').map((item) => {
    const name = item.text('name');
    if (name === undefined) throw exec.error('an entry of env has no name');
    return [name, item.text('value') ?? ''];
  });
  return {
    apiVersion,
    command: /[/\\]/.test(command) ? resolve(exec.directory, command) : command,
    args: exec.texts('args'),
    env: Object.fromEntries(env) as Record<string, string>,
    provideClusterInfo: exec.flag('provideClusterInfo'),
    clusterConfig: cluster
      .sections('extensions')
      .find((one) => one.text('name') === EXEC_EXTENSION)
      ?.value('extension'),
    installHint: exec.text('installHint'),
  };
}

function basicAuthentication(user: Section): UserConfig['headers'] {
  const username = user.text('username');
  if (username === undefined) return {};
  const pair = Buffer.from(`${username}:${user.text('password') ?? ''}`);
  return { authorization: `Basic ${pair.toString('base64')}` };
}

function impersonation(user: Section): UserConfig['headers'] {
  const extra = user.section('as-user-extra');
  const headers: [string, string[]][] = [
    ['impersonate-user', [user.text('as') ?? []].flat()],
    ['impersonate-uid', [user.text('as-uid') ?? []].flat()],
    ['impersonate-group', user.texts('as-groups')],
    ...(extra?.keys ?? []).map((key): [string, string[]] => [
      `impersonate-extra-${headerName(key)}`,
      extra?.texts(key) ?? [],
    ]),
  ];
  const given = headers.filter(([, values]) => values.length > 0);
  if (given.length > 0 && user.text('as') === undefined) {
    throw user.error('as-groups, as-uid and as-user-extra need a user to act as, in "as"');
  }
  if (given.some(([, values]) => /\p{Cc}/u.test(values.join('')))) {
    throw user.error('an impersonated name holds a control character');
  }
  // Node writes header values as Latin-1, and the apiserver reads them as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(given.map(([name, values]) => [name, values.map(asBytes)]));
}

function headerName(key: string): string {
  // Half a surrogate pair cannot be encoded, and becomes U+FFFD as it does in a value.
  return encodeURIComponent(Buffer.from(key).toString())
    .replaceAll('(', '%28')
    .replaceAll(')', '%29')
    .toLowerCase();
}
