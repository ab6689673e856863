import { afterAll, beforeAll } from '@jest/globals';
import { startCluster, type Cluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { allow, anything, createLogger, Manager } from './index.js';

export const everything = [
  allow(anything, 'get', 'list', 'create', 'update', 'patch', 'delete', 'deletecollection'),
];

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** One cluster for a test file. Each `scene` has a namespace, and a fault proxy for each manager. */
export function useCluster(options?) {
  const rig = { cluster: undefined as unknown as Cluster, scene };
  beforeAll(async () => {
    rig.cluster = await startCluster(options);
  });
  afterAll(() => rig.cluster.stop());

  function scene(body: (scene: Awaited<ReturnType<typeof setStage>>) => Promise<void>) {
    return async () => {
      const stage = await setStage(rig.cluster);
      try {
        await body(stage);
      } finally {
        await stage.stopAll();
      }
    };
  }
  return rig;
}

async function setStage(cluster: Cluster) {
  const namespace = await cluster.namespace();
  const stops: (() => Promise<unknown>)[] = [];
  const newProxy = () => cluster.proxy({ kubeconfig: cluster.kubeconfig });
  const proxy = await newProxy();

  function launch(controllers, options = {}) {
    const stopper = new AbortController();
    const logs: Record<string, unknown>[] = [];
    const logger = createLogger({ format: 'json', write: (line) => logs.push(JSON.parse(line)) });
    const registry = new Registry();
    const defaults = {
      kubeconfig: proxy.kubeconfig,
      env: {},
      freeze: true,
      rateLimit: { qps: 0, burst: 0 },
    };
    const manager = new Manager(controllers, {
      ...defaults,
      signal: stopper.signal,
      logger,
      registry,
      ...options,
    });
    const done = manager.run();
    const stop = () => {
      stopper.abort();
      return done;
    };
    done.catch(() => undefined);
    stops.push(() => stop().catch(() => undefined));
    return { manager, logs, registry, done, stop };
  }

  return {
    cluster,
    client: cluster.client,
    namespace,
    proxy,
    newProxy,
    launch,
    async run(controllers, options?) {
      const running = launch(controllers, options);
      await running.manager.started;
      return running;
    },
    async stopAll() {
      proxy.heal();
      await Promise.all(stops.map((stop) => stop()));
    },
  };
}
