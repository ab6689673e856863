import type { Machine } from '../machine/machine.js';
import { PATIENCE_MS } from './until.js';

export const ADMIN_KUBECONFIG = '/etc/kubernetes/admin.conf';
/** The test's own folder, as a machine sees it. */
export const TEST_FOLDER = '/run/host/repository/e2e/kubeadm';
export const DEPLOY_FOLDER = '/run/host/repository/apps/kube-controller-manager/deploy';

const TIMEOUT = `--timeout=${PATIENCE_MS / 1000}s`;

export interface Pod {
  readonly metadata: { name: string; namespace: string; uid: string; deletionTimestamp?: string };
  readonly spec: { nodeName?: string };
  readonly status: {
    containerStatuses?: { containerID?: string; restartCount: number; ready: boolean }[];
  };
}

/** Two machines, and kubectl on the first. Its arguments are given as one line, split at spaces. */
export class Cluster {
  constructor(
    readonly controlPlane: Machine,
    readonly worker: Machine,
  ) {}

  kubectl(line: string, ...more: string[]): Promise<string> {
    const args = [`--kubeconfig=${ADMIN_KUBECONFIG}`, ...line.split(' '), ...more];
    return this.controlPlane.run(['kubectl', ...args]);
  }

  async apply(manifest: string): Promise<void> {
    await this.kubectl(`apply -f ${TEST_FOLDER}/manifests/${manifest}.yaml`);
  }

  /** A JSONPath expression's value, such as `.status.phase`. */
  field(object: string, path: string): Promise<string> {
    return this.kubectl(`get ${object}`, `--output=jsonpath={${path}}`);
  }

  async list<T>(query: string): Promise<T[]> {
    return (JSON.parse(await this.kubectl(`get ${query} --output=json`)) as { items: T[] }).items;
  }

  pods(query: string): Promise<Pod[]> {
    return this.list<Pod>(`pods ${query}`);
  }

  async wait(object: string, condition: string): Promise<void> {
    if (condition !== 'delete') await this.kubectl(`wait ${object} --for=create ${TIMEOUT}`);
    await this.kubectl(`wait ${object} ${TIMEOUT}`, `--for=${condition}`);
  }

  async rolledOut(workload: string): Promise<void> {
    await this.kubectl(`rollout status ${workload} ${TIMEOUT}`);
  }
}
