import { appendFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createLogger, messageOf } from '@kcm/core';
import type { Cluster } from '@kcm/envtest';
import {
  controllers,
  parseFlags,
  readSettings,
  serve,
  Verbosity,
} from '@kcm/kube-controller-manager';
import type { Registry } from 'prom-client';

/**
 * Serves the manager's HTTPS endpoints, and resolves to their URL. The port is a free one, since a
 * real manager may have 10257, and the cluster's authority signed the certificate, so `explain` trusts it.
 */
export async function serveEndpoints(cluster: Cluster, registry: Registry): Promise<string> {
  const { controllerManager, directory, managerKubeconfig, tls } = cluster;
  if (!controllerManager) throw new Error('the cluster has no controller manager');
  const pair = join(directory, 'kube-controller-manager.pem');
  await writeFile(pair, tls.cert + tls.key);
  const flags = [
    '--bind-address=127.0.0.1',
    '--secure-port=0',
    `--tls-cert-file=${pair}`,
    `--tls-private-key-file=${pair}`,
    `--kubeconfig=${managerKubeconfig}`,
    `--authentication-kubeconfig=${managerKubeconfig}`,
    `--authorization-kubeconfig=${managerKubeconfig}`,
  ];
  const settings = readSettings(parseFlags(flags, controllers), controllers);
  const write = (line: string): void => {
    appendFileSync(join(directory, 'kube-controller-manager.log'), line);
  };
  const verbosity = new Verbosity(0);
  const logger = createLogger({ write, isDebugOn: verbosity.isDebugOn });
  const { manager } = controllerManager;
  const server = await serve({ settings, manager, registry, logger, verbosity });
  cluster.defer(() => {
    server.close();
  });
  server.failed.catch((error: unknown) => {
    if (!cluster.stopped.aborted) console.error(`sandbox: ${messageOf(error)}`);
  });
  return `https://127.0.0.1:${server.port}`;
}
