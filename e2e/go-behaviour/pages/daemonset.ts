import { DaemonSets, Nodes } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { daemonSets } from '../../parity/sets.fixture.js';
import { becomes, page, stays, touch } from '../page.js';

const { row } = page('daemonset', { controllers: ['daemonset'] });

row('A node is deleted', async (scene) => {
  const { at, deploy, nodeName } = daemonSets(scene);
  const desired = async () =>
    (await scene.cluster.client.get(DaemonSets, at)).status.desiredNumberScheduled;
  await deploy('ab');
  await stays(desired, 2);
  await scene.cluster.nodes.remove(nodeName('a'));
  await stays(desired, 2);
  await touch(DaemonSets, at);
  await becomes(desired, 1);
});

row('A pod is stuck terminating on a node that is no longer eligible', async (scene) => {
  const { deploy, nodeName, setImage, versions, statusIs } = daemonSets(scene);
  const { nodes, client } = scene.cluster;
  await deploy('ab');
  const release = nodes.hold('finish', ({ spec }) => spec.nodeName === nodeName('a'));
  await client.patch(Nodes, { name: nodeName('a') }, { metadata: { labels: { scene: null } } });
  await versions.are({ a: '1-', b: '1' });
  await setImage('app:2');
  await statusIs({});
  await versions.stay({ a: '1-', b: '1' });
  release();
  await versions.are({ b: '2' });
});

row('Pods keep failing on a node, with maxSurge', async (scene) => {
  const { addNode, declare, behave } = daemonSets(scene);
  const { go, namespace } = scene;
  await addNode('a');
  const undo = behave({ rejected: 'OutOfcpu' });
  await declare({ updateStrategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } } });
  // A back-off that doubles from a second would take over half an hour for so many.
  await eventually(
    () => go.proxy.matching({ verb: 'create', resource: 'pods', namespace }).length > 12,
  ).finally(undo);
});
