import { expect } from '@jest/globals';
import { Nodes } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { sceneIn, useInTreeDisks } from '../parity/attach-detach.fixture.js';

/** A scene whose nodes get no other pod, and do not count towards the zones' sizes. */
export async function volumeScene(cluster, storage, prefix) {
  const namespace = await cluster.namespace(prefix);
  const scene = sceneIn(cluster, namespace);
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  const node = (letter) =>
    cluster.nodes.add(scene.nodeName(letter), { labels, unschedulable: true });
  /** Starts a pod on a new node with a new CSI volume, all of one name. */
  const use = async (name) => {
    await Promise.all([node(name), storage.provision({ namespace, name })]);
    await scene.pod(name, name, name);
  };
  return { ...scene, namespace, node, use };
}

/** A volume that a pod waits for while its last node has not unmounted it. Returns what unmounts it. */
export async function blockMove(cluster, storage, scene) {
  const from = scene.nodeName('from');
  const unmount = storage.hold('unmount', { node: from });
  await Promise.all([scene.use('from'), scene.node('to')]);
  await scene.untilListed('from', scene.volume('from'));
  await cluster.eventually(Nodes, { name: from }, ({ status }) => !!status.volumesInUse);
  await scene.removePod('from');
  await scene.pod('to', 'to', 'from');
  await scene.untilEvent(
    'to',
    'Warning',
    'FailedAttachVolume',
    expect.stringMatching(/^Multi-Attach/),
  );
  return unmount;
}

/** Every kind of disk, one that its driver has yet to attach, and one that cannot move. */
export async function settleVolumes(cluster, storage) {
  const scene = await volumeScene(cluster, storage, 'volumes');
  storage.hold('attach', { node: scene.nodeName('slow') });
  await Promise.all([
    useInTreeDisks(scene, storage, scene.namespace),
    blockMove(cluster, storage, scene),
    scene.use('csi'),
    scene.use('slow'),
  ]);
  await scene.untilListed('csi', scene.volume('csi'));
  await eventually(async () => expect(await scene.attachments('slow')).toHaveLength(1));
}
