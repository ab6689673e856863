import { execFile } from 'node:child_process';
import { readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '@kcm/core';
import { installArchive } from './archive.js';
import { inTurn } from './cache.js';
import { installersIn, installPackages, NO_INSTALLER } from './conda.js';
import { searchFrom, which, type Search, type SearchOptions } from './search.js';
import { minorOf, newestFirst, parseVersion, satisfies } from './version.js';

const DEFAULT_VERSION = '1.34.3';
const ENTRY_PREFIX = 'kubernetes-';
const REQUIRED = ['etcd', 'kube-apiserver', 'kubectl'];
const ADVICE =
  'Install micromamba (https://mamba.readthedocs.io) and try again, or set KUBEBUILDER_ASSETS to ' +
  'a directory that holds those three programs, such as `setup-envtest use -p path` prints.';

/** The paths of a control plane's programs. The official archives lack the last two. */
export interface Binaries {
  readonly etcd: string;
  readonly apiserver: string;
  readonly kubectl: string;
  /** Go's kube-controller-manager. */
  readonly controllerManager?: string;
  readonly scheduler?: string;
}

export interface FindOptions extends SearchOptions {
  /**
   * Such as `1.33` or `1.33.4`. Default: $KCM_KUBERNETES_VERSION, or else whatever
   * $KUBEBUILDER_ASSETS holds, or else a 1.34.
   */
  readonly version?: string;
}

/**
 * Finds the programs in $KUBEBUILDER_ASSETS, the cache or PATH, or else installs them into the
 * cache through micromamba, mamba or conda, or else from the official envtest archives.
 */
export async function findBinaries(options: FindOptions = {}): Promise<Binaries> {
  if (process.platform === 'win32') throw new Error('envtest needs Linux or macOS: use WSL');
  const search = searchFrom(options);
  const asked = options.version ?? (search.env.KCM_KUBERNETES_VERSION || undefined);
  const chosen = asked === undefined ? undefined : parseVersion(asked);
  const wanted = chosen ?? minorOf(DEFAULT_VERSION);
  const tried = new Attempts(search);
  const install = async (): Promise<Binaries | undefined> =>
    (await inCache(search, wanted)) ??
    (await fromConda(search, chosen ?? DEFAULT_VERSION, tried)) ??
    (await tried.at('envtest archives', async () =>
      binariesIn([join(await installArchive(search, wanted, entryNamer(search)), 'bin')]),
    ));
  const found =
    (await inAssets(search, chosen, tried)) ??
    (await inCache(search, wanted)) ??
    (await tried.at('PATH', () => ofVersion(binariesIn(search.path), wanted))) ??
    (await tried.at(`the cache ${search.cache}`, () => inTurn(search, install)));
  if (found) return found;
  const what = `cannot find etcd, kube-apiserver and kubectl for Kubernetes ${wanted}:`;
  throw new Error([what, ...tried.failures, ADVICE].join('\n'));
}

/** Notes why each source failed, for the message that comes if all do. */
class Attempts {
  readonly failures: string[] = [];

  constructor(private readonly search: Search) {}

  async at<T>(source: string, attempt: () => Promise<T>): Promise<T | undefined> {
    try {
      return await attempt();
    } catch (error) {
      this.search.signal?.throwIfAborted();
      this.note(source, messageOf(error));
      return undefined;
    }
  }

  note(source: string, problem: string): void {
    this.failures.push(`- ${source}: ${problem.trim().replaceAll('\n', '\n    ')}`);
  }
}

async function inAssets(
  { env }: Search,
  chosen: string | undefined,
  tried: Attempts,
): Promise<Binaries | undefined> {
  const directory = env.KUBEBUILDER_ASSETS;
  if (!directory) return undefined;
  // Whoever set it meant it, so a typing mistake should not turn into a download.
  const missing = missingFrom([directory]);
  if (missing) throw new Error(`KUBEBUILDER_ASSETS is ${directory}, which has no ${missing}`);
  const binaries = binariesIn([directory]);
  return chosen ? tried.at('KUBEBUILDER_ASSETS', () => ofVersion(binaries, chosen)) : binaries;
}

async function inCache({ cache }: Search, wanted: string): Promise<Binaries | undefined> {
  const versions = (await readdir(cache).catch(() => []))
    .filter((name) => name.startsWith(ENTRY_PREFIX))
    .map((name) => name.slice(ENTRY_PREFIX.length))
    .filter((version) => satisfies(version, wanted));
  const bin = newestFirst(versions)
    .map((version) => join(cache, ENTRY_PREFIX + version, 'bin'))
    .find((directory) => !missingFrom([directory]));
  return bin === undefined ? undefined : binariesIn([bin]);
}

async function fromConda(
  search: Search,
  version: string,
  tried: Attempts,
): Promise<Binaries | undefined> {
  const packages = [
    `kubernetes-server=${version}`,
    `kubernetes-client=${minorOf(version)}`,
    'etcd',
  ];
  const installers = installersIn(search);
  if (installers.length === 0) tried.note('conda-forge', NO_INSTALLER);
  for (const installer of installers) {
    const entry = await tried.at(basename(installer), () =>
      installPackages(search, installer, packages, entryNamer(search)),
    );
    if (entry) return binariesIn([join(entry, 'bin')]);
  }
  return undefined;
}

/** Names a fresh installation by the version that it turns out to be, which also proves that it runs. */
function entryNamer({ cache }: Search): (bin: string) => Promise<string> {
  return async (bin) => {
    const name = ENTRY_PREFIX + (await versionOf(binariesIn([bin])));
    const entry = join(cache, name);
    // A cache cleaner may have taken some files and left the directory.
    if (missingFrom([join(entry, 'bin')])) await rm(entry, { recursive: true, force: true });
    return name;
  };
}

function missingFrom(directories: readonly string[]): string {
  return REQUIRED.filter((name) => !which(name, directories)).join(' or ');
}

function binariesIn(directories: readonly string[]): Binaries {
  const apiserver = which('kube-apiserver', directories);
  // What lies beside the apiserver matches it, unlike a kubectl that came with some cloud's SDK.
  const preferred = apiserver ? [dirname(apiserver), ...directories] : directories;
  const [etcd, kubectl] = [which('etcd', preferred), which('kubectl', preferred)];
  if (!apiserver || !etcd || !kubectl) throw new Error(`it has no ${missingFrom(directories)}`);
  const controllerManager = which('kube-controller-manager', [dirname(apiserver)]);
  return {
    etcd,
    apiserver,
    kubectl,
    controllerManager,
    scheduler: which('kube-scheduler', preferred),
  };
}

async function ofVersion(binaries: Binaries, wanted: string): Promise<Binaries> {
  const version = await versionOf(binaries);
  if (!satisfies(version, wanted)) throw new Error(`${binaries.apiserver} is version ${version}`);
  return binaries;
}

async function versionOf({ apiserver }: Binaries): Promise<string> {
  const { stdout } = await promisify(execFile)(apiserver, ['--version']);
  const version = /v(\d+\.\d+\.\d+)/.exec(stdout)?.[1];
  if (!version) throw new Error(`${apiserver} does not say its version`);
  return version;
}
