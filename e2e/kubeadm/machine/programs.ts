import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { installProgram } from '@kcm/envtest';

export const KUBERNETES_VERSION = '1.34.3';
const DEBIAN_PACKAGES = [
  'buildah',
  'busybox-static',
  'containerd',
  'containernetworking-plugins',
  'iproute2',
  'iptables',
  'runc',
];

const run = promisify(execFile);
const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const prefixOf = async (program: string, condaPackage: string): Promise<string> =>
  dirname(dirname(await installProgram(program, condaPackage)));

/** Folders of the host, by the name that each has under `/run/host` on a machine. */
export type Shares = Readonly<Record<string, string>>;

/** Installs into envtest's cache whatever it lacks. This is the only part that uses the network. */
export async function installPrograms(): Promise<Shares> {
  const kubernetes = await prefixOf('kubeadm', `kubernetes=${KUBERNETES_VERSION}`);
  return {
    kubernetes,
    etcd: await prefixOf('etcd', 'etcd=3.4.16'),
    coredns: await prefixOf('coredns', 'coredns=1.8.4'),
    nodejs: await prefixOf('node', 'nodejs=22'),
    debian: await unpackDebianPackages(dirname(kubernetes)),
    repository: here('../../..'),
    'npm-cache': await npmSetting('cache'),
  };
}

export async function npmSetting(name: string): Promise<string> {
  return (await run('npm', ['config', 'get', name], { cwd: here('../../..') })).stdout.trim();
}

async function unpackDebianPackages(cache: string): Promise<string> {
  const hash = createHash('sha256').update(DEBIAN_PACKAGES.join()).digest('hex');
  const target = join(cache, `debian-${hash.slice(0, 8)}`);
  if (!existsSync(target)) {
    console.log(`Unpacking ${DEBIAN_PACKAGES.join(', ')} into ${target} (first run only)`);
    await run('bash', [here('unpack-debian.sh'), target, ...DEBIAN_PACKAGES]);
  }
  return target;
}
