import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { request } from 'node:https';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Leases, Pods } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { parse, stringify } from 'yaml';
import { PROGRAM } from '../harness/manager-process.js';
import { deployAndAwait, runProgram } from './program.fixture.js';

const WORKLOADS = ['deployment', 'replicaset'];

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

it('works through a SOCKS proxy, beside a pod whose time is microseconds taken for seconds', async () => {
  await storePodWithConditionAt(1_700_000_000_000_000);
  const serve = async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    const upstream = connect(Number(new URL(cluster.server).port), '127.0.0.1');
    for (const end of [socket, upstream]) end.on('error', () => end.destroy());
    socket.pipe(upstream).pipe(socket);
  };
  const proxy = createServer((socket) => void serve(socket));
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const config = parse(readFileSync(cluster.managerKubeconfig, 'utf8'));
  config.clusters[0].cluster['proxy-url'] = `socks5://127.0.0.1:${proxy.address().port}`;
  const kubeconfig = join(cluster.directory, 'socks.kubeconfig');
  writeFileSync(kubeconfig, stringify(config));

  const manager = runProgram(cluster, { controllers: WORKLOADS, kubeconfig });
  await deployAndAwait(cluster);
  expect(await manager.stop()).toBe(0);
  proxy.close();
});

it('ends at SIGTERM though nobody reads its log', async () => {
  const path = join(cluster.directory, 'log');
  execFileSync('mkfifo', [path]);
  const log = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  expect(() => {
    for (;;) writeSync(log, Buffer.alloc(4096));
  }).toThrow('EAGAIN');
  const flags = [
    `--kubeconfig=${cluster.kubeconfig}`,
    '--controllers=replicaset',
    '--secure-port=0',
  ];
  const child = spawn(process.execPath, [PROGRAM, ...flags], { stdio: ['ignore', log, log] });
  cluster.defer(() => child.kill('SIGKILL'));
  const holder = async () =>
    (await cluster.client.list(Leases, { namespace: 'kube-system' })).items.find(
      ({ metadata }) => metadata.annotations?.['kcm-ts/holder'],
    );
  await eventually(async () => (await holder()) !== undefined);
  child.kill('SIGTERM');
  await eventually(() => child.exitCode === 0);
  closeSync(log);
});

/** JSON cannot spell such a time, so this writes the status as a Go client does. */
async function storePodWithConditionAt(seconds) {
  const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
  const field = (number, ...parts) => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from([number * 8 + 2, ...varint(content.length)]), content]);
  };
  const at = { namespace: await cluster.namespace(), name: 'odd' };
  await cluster.kubectl('-n', at.namespace, 'run', at.name, '--image=app');
  const ready = field(2, field(1, 'Ready'), field(2, 'True'), field(4, [8, ...varint(seconds)]));
  const pod = field(2, field(1, field(1, at.name), field(3, at.namespace)), field(3, ready));
  const type = field(1, field(1, 'v1'), field(2, 'Pod'));
  const { token } = parse(readFileSync(cluster.kubeconfig, 'utf8')).users[0].user;
  const put = request(`${cluster.server}/api/v1/namespaces/${at.namespace}/pods/odd/status`, {
    method: 'PUT',
    ca: cluster.tls.ca,
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/vnd.kubernetes.protobuf',
    },
  }).end(Buffer.concat([Buffer.from('k8s\0'), type, pod]));
  const [answer] = await once(put, 'response');
  expect(answer.resume().statusCode).toBe(200);
  // The first is read as protobuf, and the second as JSON.
  for (const view of [Pods.select('status.conditions'), Pods]) {
    expect(await cluster.client.get(view, at)).toMatchObject({
      status: { conditions: [{ lastTransitionTime: '9999-12-31T23:59:59Z' }] },
    });
  }
  await cluster.client.update(Pods, await cluster.client.get(Pods, at), { subresource: 'status' });
}
