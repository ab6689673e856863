import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect } from '@jest/globals';
import { eventually, freePort } from '@kcm/envtest';
import { parse } from 'yaml';
import { PROGRAM, startManager } from '../harness/manager-process.js';

// The programs that these tests start must find no cluster but the one that they are given.
delete process.env.KUBECONFIG;
delete process.env.KUBERNETES_SERVICE_HOST;

/** Runs a command to its end. */
export async function execute(command, args, { input = '', ...options } = {}) {
  const child = spawn(command, args, { env: process.env, ...options });
  child.stdin.on('error', () => undefined).end(input);
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { status, stdout, stderr };
}

export const runProgram = (...args) => execute(process.execPath, [PROGRAM, ...args]);

/** Starts a manager that is killed with the cluster. */
export function launch(cluster, options) {
  const manager = startManager(cluster, options);
  cluster.defer(() => manager.stop('SIGKILL'));
  const says = (pattern) => eventually(() => expect(manager.output()).toMatch(pattern));
  return { ...manager, says };
}

/** Starts a manager with its HTTPS server, which asks the cluster about its callers. */
export async function launchServing(
  cluster,
  { flags = [], delegate = cluster.managerKubeconfig, ...options },
) {
  const port = await freePort();
  const reviews = ['authentication', 'authorization'].map(
    (what) => `--${what}-kubeconfig=${delegate}`,
  );
  const manager = launch(cluster, {
    ...options,
    flags: [`--secure-port=${port}`, '--bind-address=127.0.0.1', ...reviews, ...flags],
  });
  const get = (path, login = {}) => fetchFrom(port, path, login);
  await eventually(() => get('/healthz'), { explain: manager.output });
  return { ...manager, port, get };
}

export async function fetchFrom(port, path, { token, cert, key, method, body } = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const sent = request({
    host: '127.0.0.1',
    port,
    path,
    method,
    headers,
    cert,
    key,
    agent: false,
    rejectUnauthorized: false,
  });
  const [response] = await once(sent.end(body), 'response');
  return {
    code: response.statusCode,
    type: response.headers['content-type'],
    body: await text(response),
  };
}

/** The token or certificate in one of envtest's kubeconfigs. */
export function loginIn(kubeconfig) {
  const { user } = parse(readFileSync(kubeconfig, 'utf8')).users[0];
  return user.token
    ? user
    : { cert: atob(user['client-certificate-data']), key: atob(user['client-key-data']) };
}

export function workload(kind, name, replicas, podSpec = {}) {
  const labels = { app: name };
  const containers = [
    { name: 'app', image: 'app:1', env: [{ name: 'PASSWORD', value: 'hunter2' }] },
  ];
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers, ...podSpec } },
  };
  return { apiVersion: 'apps/v1', kind, metadata: { name }, spec };
}

export function service(name) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: name }, ports: [{ port: 80 }] },
  };
}

export const isWrite = ({ verb }) => !['get', 'list', 'watch'].includes(verb);
