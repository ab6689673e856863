import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Cluster } from '@kcm/envtest';

export const PROGRAM = fileURLToPath(
  new URL('../../apps/kube-controller-manager/bin/kube-controller-manager.js', import.meta.url),
);

export type Implementation = 'ours' | 'go';

export interface ManagerProcessOptions {
  /** Default: ours. */
  readonly implementation?: Implementation;
  /** Go's names for them. */
  readonly controllers: readonly string[];
  /** They come last, and so override the defaults: no election, no port, and a high rate limit. */
  readonly flags?: readonly string[];
  /** Default: that of system:kube-controller-manager. */
  readonly kubeconfig?: string;
  /** What Node is given before the flags. Default: `PROGRAM` alone. */
  readonly nodeArguments?: readonly string[];
}

/** Starts the built program, or Go's, with each controller under its built-in role. */
export function startManager(cluster: Cluster, options: ManagerProcessOptions) {
  const { implementation = 'ours', controllers, kubeconfig = cluster.managerKubeconfig } = options;
  const { nodeArguments = [PROGRAM] } = options;
  const [command, ...prefix] =
    implementation === 'go' ? goCommand(cluster) : [process.execPath, ...nodeArguments];
  const flags = [
    `--kubeconfig=${kubeconfig}`,
    `--controllers=${controllers.join(',')}`,
    '--use-service-account-credentials',
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=500',
    '--kube-api-burst=500',
    ...(options.flags ?? []),
  ];
  const child = spawn(command!, [...prefix, ...flags], { stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (output += text));
  }
  const exited = new Promise<number | null>((resolve, reject) => {
    child.once('close', resolve).once('error', reject);
  });
  return {
    child,
    /** Resolves to the exit status. */
    exited,
    output: () => output,
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

export type ManagerProcess = ReturnType<typeof startManager>;

function goCommand({ binaries, directory }: Cluster): string[] {
  if (!binaries.controllerManager) {
    throw new Error("Go's kube-controller-manager is not among the control plane's binaries");
  }
  const plugins = mkdtempSync(join(directory, 'flexvolume-'));
  return [binaries.controllerManager, `--flex-volume-plugin-dir=${plugins}`];
}
