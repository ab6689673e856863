import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { startCluster, type Cluster } from '@kcm/envtest';
import { startManager, type Implementation, type ManagerProcess } from './manager-process.js';

/** `KCM_MANAGER=go` runs the scenarios against Go's binary. */
export const implementation: Implementation = process.env.KCM_MANAGER === 'go' ? 'go' : 'ours';

export interface ParityOptions {
  readonly controllers: readonly string[];
  /** Only flags that both programs have. */
  readonly flags?: readonly string[];
  readonly cluster?: Parameters<typeof startCluster>[0];
  /** Runs once, before the manager starts. */
  readonly prepare?: (cluster: Cluster) => Promise<unknown>;
}

type Body = (scene: { cluster: Cluster; namespace: string }) => Promise<void>;

/**
 * One cluster and one manager for a file of scenarios, which speak only to the API. Each has a
 * namespace of its own, and they run side by side unless marked `alone`.
 */
export function parity({ controllers, flags, cluster: clusterOptions, prepare }: ParityOptions) {
  let cluster: Cluster | undefined;
  let manager: ManagerProcess | undefined;

  beforeAll(async () => {
    cluster = await startCluster(clusterOptions);
    await prepare?.(cluster);
    manager = startManager(cluster, { implementation, controllers, flags });
  });

  afterAll(async () => {
    const status = await manager?.stop();
    await cluster?.stop();
    if (implementation === 'go' || !manager) return;
    expect(manager.output()).not.toMatch(/forbidden: User|has not declared the permission/);
    expect(status).toBe(0);
  });

  const playing = (body: Body) => async () => {
    try {
      await body({ cluster: cluster!, namespace: await cluster!.namespace() });
    } catch (error) {
      console.error(`The manager's last output:\n${manager!.output().slice(-3000)}`);
      throw error;
    }
  };

  return {
    /** What both programs do. */
    scenario(name: string, body: Body, { alone = false } = {}) {
      (alone ? it : it.concurrent)(name, playing(body));
    },
    /** What we do differently on purpose. The docs list each, and it is skipped for Go. */
    difference(name: string, body: Body, { alone = false } = {}) {
      const test = implementation === 'go' ? it.skip : alone ? it : it.concurrent;
      test(`unlike Go, ${name}`, playing(body));
    },
  };
}
