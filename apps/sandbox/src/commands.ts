import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Cluster } from '@kcm/envtest';

/**
 * Makes a folder for PATH with kubectl, `kubectl why`, and a `kube-controller-manager` whose `explain`
 * knows where the sandbox's manager is. kubectl's own folder will not do: it has Go's program of that name.
 */
export async function writeCommands(cluster: Cluster, endpoint: string): Promise<string> {
  const bin = join(cluster.directory, 'bin');
  await mkdir(bin);
  await symlink(cluster.binaries.kubectl, join(bin, 'kubectl'));
  const main = new URL('main.ts', import.meta.resolve('@kcm/kube-controller-manager'));
  const program = [
    process.execPath,
    '--conditions=@kcm/source',
    `--import=${import.meta.resolve('tsx')}`,
    fileURLToPath(main),
  ];
  const script = `#!/bin/sh
if [ "$1" = explain ]; then
  shift
  set -- explain --endpoint=${endpoint} --kubeconfig=${quoted(cluster.kubeconfig)} "$@"
fi
exec ${program.map(quoted).join(' ')} "$@"
`;
  await writeFile(join(bin, 'kube-controller-manager'), script, { mode: 0o755 });
  const plugin = `#!/bin/sh\nexec ${quoted(join(bin, 'kube-controller-manager'))} why "$@"\n`;
  await writeFile(join(bin, 'kubectl-why'), plugin, { mode: 0o755 });
  return bin;
}

/** As one word of a shell's. */
export function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
