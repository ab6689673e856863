import { expect, it } from '@jest/globals';
import { sharedCluster } from './shared-cluster.js';

// e2e/install has the tests of sharing, which need a test runner and the built package.
it('says what to do when no cluster is shared', async () => {
  await expect(sharedCluster()).rejects.toThrow('call shareCluster in a global set-up');
});
