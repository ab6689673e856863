// The two pages share a file, since Go's taint eviction needs its lifecycle controller.
import { expect } from '@jest/globals';
import { isTerminating, Nodes, Pods } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { hasTaints, makePod, tolerating } from '../../parity/nodes.fixture.js';
import { becomes, page, stays } from '../page.js';

const { rowAlone } = page('node-lifecycle and taint-eviction', {
  controllers: ['nodelifecycle', 'taint-eviction-controller'],
  flags: ['--node-monitor-grace-period=1h', '--node-monitor-period=1s'],
});

async function podOnNode({ cluster, namespace }, ...tolerations) {
  const { client } = cluster;
  await cluster.nodes.add(namespace, { heartbeatMs: 0 });
  const { metadata } = await makePod(cluster, namespace, 'pod', namespace, ...tolerations);
  const isEvicted = async () => {
    const pod = await client.get(Pods, metadata);
    return !pod || isTerminating(pod);
  };
  const taint = (...keys) =>
    client.patch(
      Nodes,
      { name: namespace },
      { spec: { taints: keys.map((key) => ({ key, effect: 'NoExecute' })) } },
    );
  await stays(isEvicted, false);
  return { isEvicted, taint };
}

rowAlone('A second taint is tolerated for less', async (scene) => {
  await scene.start();
  const { isEvicted, taint } = await podOnNode(
    scene,
    tolerating('long', 3600),
    tolerating('short', 1),
  );
  await taint('long');
  await stays(isEvicted, false);
  await taint('long', 'short');
  await stays(isEvicted, false);
  await taint('long', 'short', 'untolerated');
  await becomes(isEvicted, true);
});

rowAlone('Taint eviction without the lifecycle controller', async (scene) => {
  const go = await scene.start({
    controllers: ['taint-eviction-controller'],
    ready: /Starting.*taint/,
  });
  const { isEvicted, taint } = await podOnNode(scene);
  await taint('untolerated');
  await stays(isEvicted, false);
  await go.stop();
  await scene.start();
  await becomes(isEvicted, true);
});

rowAlone('A new leader and NoExecute taints', async ({ cluster, namespace: name, start }) => {
  await cluster.nodes.add(`${name}-ready`, { heartbeatMs: 0 });
  await cluster.nodes.add(name, { heartbeatMs: 0, ready: false });
  const isTainted = () => hasTaints(cluster, name, 'not-ready:NoExecute', 'not-ready:NoSchedule');
  const first = await start();
  await isTainted();
  await first.stop();
  const { proxy } = await start();
  await eventually(() =>
    expect(proxy.matching({ verb: 'patch', name }).length).toBeGreaterThanOrEqual(2),
  );
  await isTainted();
});
