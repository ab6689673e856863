import { appendFileSync } from 'node:fs';
import {
  createLogger,
  Nodes,
  ServiceAccounts,
  type Controller,
  type ManagerOptions,
} from '@kcm/core';
import type { Binaries } from './binaries/find.js';
import { searchFrom } from './binaries/search.js';
import type { Cluster, ClusterOptions } from './cluster.js';
import { CONTROLLERS_BY_PLUGIN, filesIn } from './control-plane/apiserver-flags.js';
import type { ControlPlaneOptions } from './control-plane/control-plane.js';

const NOT_READY = 'node.kubernetes.io/not-ready';

/** The options, with what `controllerManager` implies filled in. */
export function adaptedTo(
  binaries: Binaries,
  options: ClusterOptions,
): ClusterOptions & ControlPlaneOptions {
  const { controllerManager, admission = [], scheduler } = options;
  if (!controllerManager) return options;
  if (scheduler === undefined && !binaries.scheduler) {
    searchFrom(options).onProgress(
      `There is no kube-scheduler beside ${binaries.apiserver}, so simulated nodes bind pods, ` +
        "without regard to resources or affinity. conda-forge's kubernetes-server has one.",
    );
  }
  const plugins = pluginsFor(controllerManager);
  return {
    ...options,
    admission: [...new Set([...admission, ...plugins])],
    scheduler: scheduler ?? binaries.scheduler !== undefined,
    makesAccounts: plugins.includes('ServiceAccount'),
  };
}

function pluginsFor(controllers: readonly Controller[]): string[] {
  const names = controllers.filter(({ isEnabled }) => isEnabled).map(({ name }) => name);
  return Object.entries(CONTROLLERS_BY_PLUGIN)
    .filter(([, needed]) => needed.every((name) => names.includes(name)))
    .map(([plugin]) => plugin);
}

/** Gives a controller that signs the cluster's keys, unless it has been given some already. */
export function withKeys(controller: Controller, directory: string): Controller {
  const { accountKey, ca, caKey } = filesIn(directory);
  const fileByFlag = new Map([
    ['service-account-private-key-file', accountKey],
    ['cluster-signing-cert-file', ca],
    ['cluster-signing-key-file', caKey],
  ]);
  if (controller.isEnabled) return controller;
  const values = Object.entries(controller.options).map(
    ([key, { flag }]) => [key, fileByFlag.get(flag)] as const,
  );
  return controller.with(Object.fromEntries(values));
}

/** It logs to a file, as the control plane's other programs do. */
export function asControllerManager(directory: string): ManagerOptions {
  const write = (line: string): void => {
    appendFileSync(filesIn(directory).managerLog, line);
  };
  return { logger: createLogger({ write }) };
}

/** Waits until the controllers have done what admission needs before a first pod can run. */
export async function untilSchedulable(
  cluster: Cluster,
  controllers: readonly Controller[],
): Promise<void> {
  const plugins = pluginsFor(controllers);
  if (plugins.includes('ServiceAccount')) {
    await cluster.eventually(ServiceAccounts, { namespace: 'default', name: 'default' });
  }
  for (const name of plugins.includes('TaintNodesByCondition') ? cluster.nodes.names : []) {
    await cluster.eventually(Nodes, { name }, ({ spec }) =>
      (spec?.taints ?? []).every(({ key }) => key !== NOT_READY),
    );
  }
}
