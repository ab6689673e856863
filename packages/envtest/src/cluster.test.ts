import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { ConfigMaps, Events, isReady, Pods } from '@kcm/core';
import { eventually, findBinaries, startCluster } from './index.js';
import {
  leftoversIn,
  processesIn,
  temporaryDirectories,
  writeScript,
} from './leftovers.fixture.js';

const makeDirectory = temporaryDirectories();
let binaries;
beforeAll(async () => {
  binaries = await findBinaries();
}, 900_000);

/** The real programs, each of which finds the port that it is first given taken. */
async function losingFirstRaces() {
  const rival = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(rival.unref(), 'listening');
  const { port } = rival.address();
  const assets = makeDirectory();
  for (const [name, program, flag] of [
    ['etcd', binaries.etcd, `--listen-client-urls=http://127.0.0.1:${port}`],
    ['kube-apiserver', binaries.apiserver, `--secure-port=${port}`],
  ]) {
    const script = `[ -e "$0.starts" ] || set -- "$@" ${flag}\necho >> "$0.starts"\nexec '${program}' "$@"`;
    writeScript(join(assets, name), script);
  }
  symlinkSync(binaries.kubectl, join(assets, 'kubectl'));
  return assets;
}

describe('two clusters started at once', () => {
  let assets, directory, plain, scheduled;
  beforeAll(async () => {
    [assets, directory] = [await losingFirstRaces(), makeDirectory()];
    [plain, scheduled] = await Promise.all([
      startCluster({ env: { KUBEBUILDER_ASSETS: assets, TMPDIR: directory } }),
      startCluster({
        nodes: 1,
        scheduler: binaries.scheduler !== undefined,
        admission: ['ServiceAccount'],
        apiserverFlags: ['--service-cluster-ip-range=10.77.0.0/24'],
      }),
    ]);
  });
  afterAll(() => Promise.all([plain?.stop(), scheduled?.stop()]));

  const podOf = (name, container = {}) => ({
    metadata: { namespace: 'default', name },
    spec: { containers: [{ name: 'app', image: 'app', ...container }] },
  });

  it('try another port when theirs is taken', () => {
    const starts = (name) => readFileSync(join(assets, `${name}.starts`), 'utf8').length;
    expect([starts('etcd'), starts('kube-apiserver')]).toEqual([2, 2]);
  });

  it('each have their own objects, admission and flags', async () => {
    await plain.client.create(Pods, podOf('a'));
    await expect(scheduled.client.create(Pods, podOf('a'))).rejects.toThrow('service account');
    await eventually(async () =>
      expect(await scheduled.kubectl('get', 'svc')).toContain('10.77.0.1'),
    );
  });

  it('can have the real scheduler, where its binary is at hand', async () => {
    const withoutOne = startCluster({ env: { KUBEBUILDER_ASSETS: assets }, scheduler: true });
    await expect(withoutOne).rejects.toThrow('there is no kube-scheduler');
    if (!binaries.scheduler) return;
    await scheduled.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'default' },
    });
    await scheduled.client.create(Pods, podOf('huge', { resources: { requests: { cpu: '999' } } }));
    const { metadata } = await scheduled.client.create(Pods, podOf('small'));
    await scheduled.eventually(Pods, metadata, isReady);
    await eventually(async () => {
      const { items } = await scheduled.client.list(Events, { namespace: 'default' });
      expect(items.map(({ message }) => message).join()).toContain('Insufficient cpu');
    });
    expect(
      (await scheduled.client.get(Pods, podOf('huge').metadata)).spec.nodeName,
    ).toBeUndefined();
  });

  it('come back on the same port, with etcd as it was at a snapshot', async () => {
    const [early, late] = ['early', 'late'].map((name) => ({ namespace: 'default', name }));
    await plain.client.create(ConfigMaps, { metadata: early });
    const snapshot = await plain.snapshotEtcd();
    await plain.client.create(ConfigMaps, { metadata: late });
    await plain.stopApiserver();
    await expect(plain.client.get(ConfigMaps, early)).rejects.toThrow('ECONNREFUSED');
    await snapshot.restore();
    expect(await plain.client.get(ConfigMaps, early)).toBeDefined();
    expect(await plain.client.get(ConfigMaps, late)).toBeUndefined();
  });

  it('leave nothing when disposed of, even during a restart', async () => {
    expect(leftoversIn(directory)).not.toEqual([]);
    const restarting = plain.restartApiserver({ downForMs: 600_000 }).catch((error) => error);
    await plain[Symbol.asyncDispose]();
    expect((await restarting).message).toBe('the cluster has been stopped');
    await eventually(() => expect(leftoversIn(directory)).toEqual([]));
  });
});

describe('a start that does not finish', () => {
  const isStarting = (directory) => processesIn(directory).join().includes('--etcd-servers');

  it('says why, and leaves nothing', async () => {
    const directory = makeDirectory();
    const env = { ...process.env, TMPDIR: directory };
    await expect(startCluster({ env, apiserverFlags: ['--nonsense'] })).rejects.toThrow(
      'kube-apiserver exited with code 1:\nError: unknown flag: --nonsense',
    );
    await eventually(() => expect(leftoversIn(directory)).toEqual([]));
  });

  it('leaves nothing when it is given up', async () => {
    const [directory, stopper] = [makeDirectory(), new AbortController()];
    const env = { ...process.env, TMPDIR: directory };
    const starting = startCluster({ env, signal: stopper.signal }).catch((error) => error);
    await eventually(() => isStarting(directory));
    stopper.abort(new Error('enough'));
    expect((await starting).message).toBe('enough');
    await eventually(() => expect(leftoversIn(directory)).toEqual([]));
  });

  it("leaves nothing when the runner's whole process group is killed", async () => {
    const directory = makeDirectory();
    const script =
      "await (await import('@kcm/envtest')).startCluster(); setInterval(() => {}, 1e6)";
    const runner = spawn(
      process.execPath,
      ['--conditions=@kcm/source', '--import=tsx', '--input-type=module', '--eval', script],
      { env: { ...process.env, TMPDIR: directory }, detached: true, stdio: 'inherit' },
    );
    await eventually(() => isStarting(directory)).finally(() =>
      process.kill(-runner.pid, 'SIGKILL'),
    );
    await eventually(() => expect(leftoversIn(directory)).toEqual([]));
  });

  it('names a bad option', async () => {
    await expect(startCluster({ nodes: -1 })).rejects.toThrow('nodes must be a whole number');
    await expect(startCluster({ version: 'latest' })).rejects.toThrow('not a Kubernetes version');
  });
});
