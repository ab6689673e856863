import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { migrate } from './migration.js';
import { migratedPluginNamed, migratedPluginOf } from './plugins.js';

const accountOf = (secretName) =>
  migrate(
    { azureFile: { secretName, shareName: 's' } },
    { name: 'v', namespace: 'n' },
  ).csi.volumeHandle.split('#')[1];

it("finds the storage account in a secret's name as kubelet's pattern does", () => {
  const part = fc.constantFrom('azure-storage-account-', '-secret', 'secret', 'a', '-', '\n');
  const property = fc.property(fc.array(part), (parts) => {
    const name = parts.join('');
    expect(accountOf(name)).toBe(/azure-storage-account-(.+)-secret/.exec(name)?.[1] ?? name);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('reads a secret name so long that a backtracking search would never end', () => {
  const name = 'azure-storage-account-'.repeat(1_000_000);
  expect(accountOf(name)).toHaveLength(name.length);
});

it('knows a migrated plugin by its name and by its source', () => {
  expect(migratedPluginNamed('kubernetes.io/gce-pd').driver).toBe('pd.csi.storage.gke.io');
  expect(migratedPluginOf({ cinder: {} }).plugin).toBe('kubernetes.io/cinder');
  expect(migratedPluginNamed('kubernetes.io/rbd')).toBeUndefined();
  expect(migratedPluginOf({ nfs: {} })).toBeUndefined();
});
