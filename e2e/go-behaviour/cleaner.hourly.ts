// Go's cleaner sweeps once an hour: `npm run go-behaviour -- --testMatch='**/*.hourly.ts'` adds this case.
import { setTimeout as sleep } from 'node:timers/promises';
import { it } from '@jest/globals';
import { CertificateSigningRequests } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { launch } from '../app/program.fixture.js';
import { ago, HOUR_MS, kubeletSpec, plant } from '../parity/credentials.fixture.js';
import { becomes, stays } from './page.js';

it(
  'certificates: Requests that are overdue when the manager starts, or approved and not signed',
  async () => {
    await using cluster = await startCluster();
    const spec = { ...(await kubeletSpec('old')), signerName: 'example.com/other' };
    for (const type of ['Approved', 'Denied']) {
      await plant(cluster, CertificateSigningRequests, {
        metadata: { name: type.toLowerCase(), creationTimestamp: ago(26 * HOUR_MS) },
        spec,
        status: { conditions: [{ type, status: 'True', lastUpdateTime: ago(25 * HOUR_MS) }] },
      });
    }
    const left = async () =>
      (await cluster.client.list(CertificateSigningRequests)).items.map((one) => one.metadata.name);
    const go = launch(cluster, { implementation: 'go', controllers: ['csrcleaner'] });
    await go.says('Starting CSR cleaner');
    await stays(left, ['approved', 'denied'], 60_000);
    await sleep(HOUR_MS - 60_000);
    await becomes(left, ['approved']);
    await stays(left, ['approved']);
  },
  1.2 * HOUR_MS,
);
