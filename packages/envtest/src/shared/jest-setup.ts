import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isRecord } from '@kcm/core';
import type { Cluster, ClusterOptions } from '../cluster.js';
import { shareCluster } from './shared-cluster.js';

/** jest loads set-up and teardown apart, and gives them only `globalThis` in common. */
export type Carrier = typeof globalThis & { kcmSharedCluster?: Cluster };

export default async function setUp(_: unknown, { rootDir }: { rootDir: string }): Promise<void> {
  (globalThis as Carrier).kcmSharedCluster = await shareCluster(await optionsIn(rootDir));
}

async function optionsIn(directory: string): Promise<ClusterOptions> {
  const file = ['js', 'mjs', 'cjs']
    .map((extension) => join(directory, `envtest.config.${extension}`))
    .find((path) => existsSync(path));
  if (!file) return {};
  const { default: options } = (await import(pathToFileURL(file).href)) as { default?: unknown };
  if (!isRecord(options)) throw new Error(`${file} must export startCluster's options by default`);
  return options;
}
