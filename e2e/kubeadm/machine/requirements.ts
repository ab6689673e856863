import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const PROGRAMS = {
  bash: 'bash',
  unshare: 'util-linux',
  nsenter: 'util-linux',
  findmnt: 'util-linux',
  'apt-get': 'Debian or a system derived from it',
  'dpkg-deb': 'Debian or a system derived from it',
};

const succeeds = (command: string): boolean => spawnSync('sh', ['-c', command]).status === 0;

/** What this host lacks to run a machine. A missing network driver shows later, in the machine's boot log. */
export function missingRequirements(): string[] {
  if (process.platform !== 'linux') return [`Linux (this is ${process.platform})`];
  const missing = Object.entries(PROGRAMS)
    .filter(([program]) => !succeeds(`command -v ${program}`))
    .map(([program, source]) => `the program ${program}, from ${source}`);
  if (process.getuid?.() !== 0) {
    missing.push('root: try `sudo --preserve-env env "PATH=$PATH" npm run test:kubeadm`');
  } else if (missing.length === 0) {
    if (!succeeds('unshare --net --mount --pid --cgroup --fork --mount-proc true')) {
      missing.push('the right to make namespaces (a container must be privileged)');
    }
    if (!succeeds('findmnt --types cgroup,cgroup2 --options rw')) missing.push('writable cgroups');
  }
  // Loading a module would change the host, so that is left to its owner.
  if (!/\boverlay$/m.test(readFileSync('/proc/filesystems', 'utf8'))) {
    missing.push('the overlay file system: try `modprobe overlay`');
  }
  if (!succeeds('test -d /proc/sys/net/bridge')) {
    missing.push('packet filtering on bridges: try `modprobe br_netfilter`');
  }
  return missing;
}
