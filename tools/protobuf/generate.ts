import { writeFile } from 'node:fs/promises';
import { startCluster } from '@kcm/envtest';
import { fieldTable, TABLE_FILE } from './field-table.js';

const cluster = await startCluster({ version: '1.34.3' });
try {
  await writeFile(TABLE_FILE, await fieldTable(cluster));
} finally {
  await cluster.stop();
}
