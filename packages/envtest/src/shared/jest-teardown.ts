import type { Carrier } from './jest-setup.js';

export default async function tearDown(): Promise<void> {
  await (globalThis as Carrier).kcmSharedCluster?.stop();
}
