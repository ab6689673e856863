import { createRequire } from 'node:module';
import * as core from '@kcm/core';
import { TestEnvironment } from 'jest-environment-node';
import type { ClusterHandle } from '../cluster-handle.js';
import { consistently, eventually } from '../eventually.js';
import { NATIVE_REQUIRE } from './jest-resolver.js';
import { sharedCluster, type JestGlobal } from './shared-cluster.js';

/** jest cannot `require` an ES module, so CommonJS tests get ours from outside its sandbox. */
export default class Environment extends TestEnvironment {
  #cluster?: ClusterHandle;

  override async setup(): Promise<void> {
    await super.setup();
    const cluster = (this.#cluster = await sharedCluster());
    this.global.envtest = {
      cluster,
      eventually: (check, options) =>
        eventually(check, { explain: () => cluster.explain(), ...options }),
      consistently,
      core,
    } satisfies JestGlobal;
    this.global[NATIVE_REQUIRE] = createRequire(import.meta.url);
  }

  override async teardown(): Promise<void> {
    try {
      await this.#cluster?.stop();
    } finally {
      await super.teardown();
    }
  }
}
