import { shareCluster } from '@kcm/envtest';
import options from './envtest.config.js';

export default async function () {
  const cluster = await shareCluster(options);
  return () => cluster.stop();
}
