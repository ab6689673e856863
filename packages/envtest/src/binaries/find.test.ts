import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { stringify } from 'yaml';
import { eventually, findBinaries, installProgram } from '../index.js';
import { processesIn, temporaryDirectories, writeScript } from '../leftovers.fixture.js';

const makeDirectory = temporaryDirectories();
const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

function programs(version, bin = makeDirectory(), names = ['etcd', 'kube-apiserver', 'kubectl']) {
  mkdirSync(bin, { recursive: true });
  for (const name of names) writeScript(join(bin, name), `echo Kubernetes v${version}`);
  return bin;
}

/** A directory with an installer that notes its arguments and then runs `body`. */
function installer(name, body = `/bin/mkdir "$5"; /bin/cp -R ${programs('1.34.3')} "$5/bin"`) {
  const directory = makeDirectory();
  writeScript(join(directory, name), `echo "$@" >> ${directory}/calls\n${body}`);
  return directory;
}

const callsOf = (directory) => readFileSync(join(directory, 'calls'), 'utf8').trim().split('\n');

const files = new Map();
const server = createServer(({ url }, response) => {
  response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
});
let origin;

function release(version, hash?) {
  const root = makeDirectory();
  programs(version, join(root, 'controller-tools', 'envtest'));
  const archive = execFileSync('tar', ['-czf', '-', '-C', root, 'controller-tools']);
  const name = `envtest-v${version}-${PLATFORM}.tar.gz`;
  files.set(`/${name}`, archive);
  hash ??= createHash('sha512').update(archive).digest('hex');
  return [`v${version}`, { [name]: { hash, selfLink: `${origin}/${name}` } }];
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
  const releases = [release('1.34.9'), release('1.34.10'), release('1.32.0', 'f'.repeat(128))];
  files.set('/index.yaml', stringify({ releases: Object.fromEntries(releases) }));
});
afterAll(() => {
  server.close().closeAllConnections();
});

function machine(variables = {}) {
  const cache = makeDirectory();
  const env = { KCM_ENVTEST_CACHE: cache, KCM_ENVTEST_INDEX: `${origin}/index.yaml`, ...variables };
  const progress = [];
  const options = { env, onProgress: (line) => progress.push(line) };
  const find = (more = {}) => findBinaries({ ...options, ...more });
  return {
    cache,
    env,
    progress,
    options,
    find,
    entry: (v) => join(cache, `kubernetes-${v}`, 'bin'),
  };
}

describe('findBinaries', () => {
  it('prefers KUBEBUILDER_ASSETS, then the cache, then PATH, then an installer', async () => {
    const [assets, onPath] = [programs('1.30.0'), programs('1.34.1')];
    const { find, env, entry, progress } = machine({
      KUBEBUILDER_ASSETS: assets,
      PATH: `${installer('micromamba')}:${onPath}`,
    });
    const cached = programs('1.34.2', entry('1.34.2'));
    expect((await find()).etcd).toBe(join(assets, 'etcd'));
    delete env.KUBEBUILDER_ASSETS;
    expect((await find()).etcd).toBe(join(cached, 'etcd'));
    rmSync(cached, { recursive: true });
    expect((await find()).etcd).toBe(join(onPath, 'etcd'));
    expect(progress).toEqual([]);
    rmSync(onPath, { recursive: true });
    expect((await find()).etcd).toBe(join(entry('1.34.3'), 'etcd'));
    expect(progress[0]).toContain('installing kubernetes-server=1.34.3');
  });

  it.each(['1.33', 'v1.33.4', '1.33.x'])('passes over what is not version %s', async (version) => {
    const onPath = programs('1.33.4');
    const variables = { KUBEBUILDER_ASSETS: programs('1.34.3'), PATH: onPath };
    const { find, env, entry } = machine(variables);
    programs('1.330.0', entry('1.330.0'));
    expect((await find({ version })).etcd).toBe(join(onPath, 'etcd'));
    env.KCM_KUBERNETES_VERSION = version;
    expect((await find()).etcd).toBe(join(onPath, 'etcd'));
  });

  it("takes the apiserver's neighbour over a kubectl earlier on PATH", async () => {
    const [stray, onPath] = [programs('1.20.0', makeDirectory(), ['kubectl']), programs('1.34.0')];
    const { find } = machine({ PATH: `${stray}:${onPath}` });
    expect((await find()).kubectl).toBe(join(onPath, 'kubectl'));
  });

  it('refuses a KUBEBUILDER_ASSETS that lacks a program', async () => {
    const { find } = machine({ KUBEBUILDER_ASSETS: programs('1.34.3', makeDirectory(), ['etcd']) });
    await expect(find()).rejects.toThrow('which has no kube-apiserver or kubectl');
  });

  it('goes on to conda when mamba fails, and uses conda-forge alone', async () => {
    const [mamba, conda] = [installer('mamba', 'exit 1'), installer('conda')];
    await machine({ PATH: `${conda}:${mamba}` }).find();
    expect(callsOf(mamba)).toHaveLength(1);
    expect(callsOf(conda)[0]).toContain(
      '--override-channels -c conda-forge kubernetes-server=1.34.3',
    );
  });

  it('installs once for several callers, even after one was killed', async () => {
    const micromamba = installer('micromamba');
    const { find, cache } = machine({ PATH: micromamba });
    writeFileSync(join(cache, '.lock'), '');
    utimesSync(join(cache, '.lock'), 0, 0);
    await Promise.all([find(), find({ version: '1.34' }), find()]);
    expect(callsOf(micromamba)).toHaveLength(1);
    expect(readdirSync(cache)).toEqual(['kubernetes-1.34.3']);
  });

  it('replaces a cache entry that has lost a program', async () => {
    const { find, entry } = machine({ PATH: installer('micromamba') });
    programs('1.34.3', entry('1.34.3'), ['etcd']);
    expect((await find()).kubectl).toBe(join(entry('1.34.3'), 'kubectl'));
  });

  it('ends the installer and leaves nothing when it is given up', async () => {
    const { find, cache } = machine({ PATH: installer('micromamba', '/bin/sleep 600') });
    const stopper = new AbortController();
    const finding = find({ signal: stopper.signal }).catch((error) => error);
    await eventually(() => processesIn(cache).join().includes('micromamba create'));
    stopper.abort(new Error('enough'));
    expect((await finding).message).toBe('enough');
    await eventually(() => expect([readdirSync(cache), processesIn(cache)]).toEqual([[], []]));
  });

  it('falls back to the newest fitting archive', async () => {
    const { find, entry, progress } = machine();
    expect((await find()).apiserver).toBe(join(entry('1.34.10'), 'kube-apiserver'));
    expect(progress.join()).toContain(`installing ${origin}/envtest-v1.34.10`);
  });

  it('keeps nothing of an archive with the wrong checksum', async () => {
    const { find, cache } = machine();
    await expect(find({ version: '1.32' })).rejects.toThrow('does not match its checksum');
    expect(readdirSync(cache)).toEqual([]);
  });

  it('says what it tried and what to install when all fail', async () => {
    const { find, env } = machine({ PATH: installer('conda', 'echo no network; exit 3') });
    await expect(find({ version: '1.34.1' })).rejects.toThrow(
      /PATH: it has no etcd.*conda exited with code 3:\s+no network.*nearest: 1.34.10, 1.34.9.*Install micromamba/s,
    );
    env.KCM_ENVTEST_INDEX = `${origin}/missing`;
    await expect(find()).rejects.toThrow(
      `cannot download ${origin}/missing: the server answered 404`,
    );
  });
});

describe('installProgram', () => {
  it('installs a package once, and says if it lacks the program', async () => {
    const micromamba = installer('micromamba');
    const { options, cache } = machine({ PATH: micromamba });
    const program = join(cache, 'package-tools-1.2', 'bin', 'etcd');
    expect(await installProgram('etcd', 'tools=1.2', options)).toBe(program);
    expect(await installProgram('etcd', 'tools=1.2', options)).toBe(program);
    expect(callsOf(micromamba)).toHaveLength(1);
    await expect(installProgram('helm', 'tools=1.2', options)).rejects.toThrow('no program named');
  });
});
