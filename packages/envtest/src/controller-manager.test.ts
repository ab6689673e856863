import { expect, it } from '@jest/globals';
import { defineCustomController } from '@kcm/core';
import { adaptedTo } from './controller-manager.js';
import { startCluster } from './index.js';

// The sandbox's tests and e2e/install run every real controller through this option.
const ARCHIVE = { etcd: '/a/etcd', apiserver: '/a/kube-apiserver', kubectl: '/a/kubectl' };
const CONDA = { ...ARCHIVE, scheduler: '/a/kube-scheduler' };
const named = (...names) =>
  names.map((name) => defineCustomController({ name: `${name}-controller`, start() {} }));

it.each([
  [['deployment'], []],
  [
    ['serviceaccount', 'node-lifecycle'],
    ['ServiceAccount', 'TaintNodesByCondition'],
  ],
  [['persistentvolume-protection'], []],
  [
    ['persistentvolume-protection', 'persistentvolumeclaim-protection'],
    ['StorageObjectInUseProtection'],
  ],
])('turns on only the plugins that %j serve', (names, plugins) => {
  const options = { controllerManager: named(...names), admission: ['AlwaysPullImages'] };
  expect(adaptedTo(CONDA, options).admission).toEqual(['AlwaysPullImages', ...plugins]);
});

it.each([
  [CONDA, undefined, true, ''],
  [CONDA, false, false, ''],
  [ARCHIVE, undefined, false, 'There is no kube-scheduler'],
  [ARCHIVE, true, true, ''],
])('chooses the scheduler, or says why not (%#)', (binaries, scheduler, chosen, words) => {
  let said = '';
  const options = { controllerManager: [], scheduler, onProgress: (text) => (said += text) };
  expect(adaptedTo(binaries, options).scheduler).toBe(chosen);
  expect(said.split(' beside')[0]).toBe(words);
});

it('says where the list comes from', async () => {
  await expect(startCluster({ controllerManager: true })).rejects.toThrow('@kcm/controllers');
});
