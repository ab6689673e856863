import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** The paths of a control plane's programs. */
export interface Binaries {
  readonly etcd: string;
  readonly apiserver: string;
  readonly kubectl: string;
  readonly controllerManager?: string;
  readonly scheduler?: string;
}

export function findBinaries(): Promise<Binaries> {
  const directory = process.env.KUBEBUILDER_ASSETS;
  if (!directory) throw new Error('set KUBEBUILDER_ASSETS');
  const optional = (name: string) =>
    existsSync(join(directory, name)) ? join(directory, name) : undefined;
  return Promise.resolve({
    etcd: join(directory, 'etcd'),
    apiserver: join(directory, 'kube-apiserver'),
    kubectl: join(directory, 'kubectl'),
    controllerManager: optional('kube-controller-manager'),
    scheduler: optional('kube-scheduler'),
  });
}
