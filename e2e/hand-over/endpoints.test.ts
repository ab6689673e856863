import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Endpoints, Pods } from '@kcm/core';
import { consistently, startCluster } from '@kcm/envtest';
import { runProgram } from '../app/program.fixture.js';
import { startManager } from '../harness/manager-process.js';
import { CONTROLLERS as controllers, legacy } from '../parity/endpoints.fixture.js';

let cluster, manager;

beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

const fresh = async () => legacy({ cluster, namespace: await cluster.namespace() });

async function selecting(ports, ...expected) {
  const app = await fresh();
  for (const id of [2, 10]) await app.pod(id, { ports: [{ name: 'web', containerPort: id }] });
  await app.service({ ports });
  return { ...app, stored: await app.subsets(...expected) };
}

async function handWritten() {
  const app = await fresh();
  const addresses = ['10.2.0.1', '10.2.0.2', 'fd00:2::1'].map((ip) => ({ ip }));
  await app.service({ selector: undefined });
  await app.write([
    {
      addresses,
      ports: [
        { name: 'b', port: 2 },
        { name: 'a', port: 1 },
      ],
    },
  ]);
  return { ...app, stored: await app.mirrored('1,2: 10.2.0.1,10.2.0.2', '1,2: fd00:2::1') };
}

it.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('%s hands Endpoints and their mirrors to %s', async (first, second) => {
  manager ??= startManager(cluster, { implementation: first, controllers });
  const both = '80: 10.1.0.10,10.1.0.2 / ';
  const several = ['10: 10.1.0.10 / ', '2: 10.1.0.2 / ', both];
  const [plain, busy, split, mirror, busyMirror] = await Promise.all([
    selecting([{ port: 80 }], both),
    selecting([{ port: 80 }], both),
    selecting(
      [
        { name: 'a', port: 80 },
        { name: 'b', port: 81, targetPort: 'web' },
      ],
      ...several,
    ),
    handWritten(),
    handWritten(),
  ]);
  await manager.stop();
  await cluster.client.delete(Pods, busy.at('pod-2'));
  await cluster.client.patch(Endpoints, busyMirror.at('web'), {
    subsets: [{ addresses: [{ ip: '10.2.0.9' }], ports: [{ port: 1 }] }],
  });
  const dryRun = await runProgram(
    `--kubeconfig=${cluster.kubeconfig}`,
    `--controllers=${controllers}`,
    '--dry-run',
    '--once',
  );
  expect(dryRun.stdout).toContain('Dry run: 3 changes, none made.');

  manager = startManager(cluster, { implementation: second, controllers });
  await busy.subsets('80: 10.1.0.10 / ');
  await busyMirror.mirrored('1: 10.2.0.9');
  await consistently(async () => {
    expect(await plain.subsets(both)).toEqual(plain.stored);
    expect(await mirror.mirrors()).toEqual(mirror.stored);
    // Go puts several subsets back in the order of its own hashes.
    const stored = await split.subsets(...several);
    if (second === 'ours') expect(stored).toEqual(split.stored);
  });
});
