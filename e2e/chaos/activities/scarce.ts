import {
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  type PersistentVolumeClaim,
} from '@kcm/core';
import { RANGE_COUNT } from '../settings.js';
import { deploy, DRIVER, ROLLING, STORAGE, type App } from './manifests.js';
import { namespace, type Activity, type User } from './user.js';

const MOST_CLAIMS = 4;

/** Adds nodes in pairs until one finds no pod range left, and removes them. No pod runs on these. */
export function ranges(user: User): Activity {
  const room = RANGE_COUNT - user.setting.nodes.length;
  const add = () =>
    user.create(Nodes, {
      metadata: {
        name: user.name('spare'),
        labels: { app: 'spare', 'node.kubernetes.io/exclude-disruption': 'true' },
      },
      spec: { taints: [{ key: 'spare', effect: 'NoSchedule' }] },
    });

  async function replace(): Promise<void> {
    const spares = await user.list(Nodes, 'spare');
    for (const node of spares.slice(0, 1 - room)) await user.delete(Nodes, node);
    await Promise.all([add(), add()]);
  }

  return { steps: [replace], races: [{ resource: 'nodes', step: replace }] };
}

/** Has claims compete for volumes, makes volumes for claims as a provisioner does, and deletes both. */
export function volumes(user: User): Activity {
  async function tidy(): Promise<void> {
    const claims = await user.list(PersistentVolumeClaims, 'disk');
    for (const claim of claims.slice(0, -MOST_CLAIMS)) {
      await user.delete(PersistentVolumeClaims, claim);
    }
    for (const volume of await user.list(PersistentVolumes, 'disk')) {
      if (volume.status?.phase === 'Released') await user.delete(PersistentVolumes, volume);
    }
  }

  async function compete(): Promise<void> {
    await tidy();
    const claim = () => makeClaim(user, user.name('claim'), 'shared');
    await Promise.all([claim(), claim()]);
    await makeVolume(user, 'shared');
  }

  async function provision(): Promise<void> {
    await tidy();
    await makeVolume(user, 'reserved', await makeClaim(user, user.name('claim'), 'reserved'));
  }

  return {
    steps: [compete, provision],
    races: [
      { resource: 'persistentvolumeclaims', step: provision },
      { resource: 'persistentvolumes', step: compete },
    ],
  };
}

/** Moves a pod and its volume from node to node. */
export function attachment(user: User): Activity {
  const { clock, holdDetach, nodes, random } = user.setting;
  const database: App = { ...ROLLING, name: 'database', replicas: 1, node: nodes[0] };

  /** A slow detach leaves time to attach too early. */
  function move(): Promise<void> {
    if (holdDetach) clock.after(1500, holdDetach());
    return deploy(user, database, { node: random.pick(nodes) });
  }

  return {
    async populate() {
      const { name } = database;
      await makeVolume(user, name, await makeClaim(user, name, name, name));
      await deploy(user, database);
    },
    steps: [move],
    races: [{ resource: 'volumeattachments', step: move }],
  };
}

function makeClaim(user: User, name: string, storageClassName: string, app = 'disk') {
  const { accessModes, size } = STORAGE;
  return user.create(PersistentVolumeClaims, {
    metadata: { namespace, name, labels: { app } },
    spec: { accessModes, storageClassName, resources: { requests: size } },
  });
}

function makeVolume(user: User, storageClassName: string, claim?: PersistentVolumeClaim) {
  const name = user.name('disk');
  const { accessModes, size: capacity } = STORAGE;
  const claimRef = claim && { namespace, name: claim.metadata.name, uid: claim.metadata.uid };
  return user.create(PersistentVolumes, {
    metadata: { name, labels: { app: 'disk' } },
    spec: {
      accessModes,
      capacity,
      claimRef,
      storageClassName,
      persistentVolumeReclaimPolicy: 'Retain',
      csi: { driver: DRIVER, volumeHandle: name },
    },
  });
}
