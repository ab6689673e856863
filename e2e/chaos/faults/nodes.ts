import { NODE_GRACE_MS } from '../settings.js';
import { isLive, isReady, ownerKindOf } from '../world.js';
import { inject, until, wait, type Scene } from './scene.js';

/** A change of leader restarts the grace period, so a death can take several to be noticed. */
const NOTICE_MS = 4 * NODE_GRACE_MS;

export function silenceNode(scene: Scene): Promise<void> {
  return silenceUntilEmptied(scene, [scene.random.pick(scene.cluster.nodes.names)]);
}

export function silenceZone(scene: Scene): Promise<void> {
  const { names } = scene.cluster.nodes;
  const zoneOf = (name: string) =>
    scene.observer.world.named('Node', name)?.metadata.labels?.['topology.kubernetes.io/zone'];
  const zone = zoneOf(scene.random.pick(names));
  return silenceUntilEmptied(
    scene,
    names.filter((name) => zoneOf(name) === zone),
  );
}

export function silenceCluster(scene: Scene): Promise<void> {
  return whileSilent(scene, scene.cluster.nodes.names, async () => {
    await until(scene, () => !scene.observer.world.all('Node').some(isReady), NOTICE_MS);
    await wait(scene, 3000);
  });
}

/** The nodes are well, and the managers do not hear of it. At times a list is no help either. */
export async function stallHeartbeats(scene: Scene): Promise<void> {
  const verb = scene.random.pick([['watch'], ['watch', 'list']]);
  const what = `no ${verb.join(' or ')} of the nodes' Leases delivers`;
  const undo = inject(scene, what, { verb, resource: 'leases' }, { type: 'hold' });
  await wait(scene, 1.5 * NODE_GRACE_MS);
  undo();
}

function silenceUntilEmptied(scene: Scene, names: readonly string[]): Promise<void> {
  const { observer } = scene;
  const isEmptied = () =>
    names.every((name) => !isReady(observer.world.named('Node', name))) &&
    observer.world
      .all('Pod')
      .filter((pod) => names.includes(pod.spec?.nodeName ?? '') && isLive(pod))
      .every((pod) => ownerKindOf(pod) === 'DaemonSet');
  return whileSilent(scene, names, async () => {
    await until(scene, isEmptied, NOTICE_MS);
    await wait(scene, 1000);
  });
}

async function whileSilent(scene: Scene, names: readonly string[], last: () => Promise<void>) {
  scene.timeline.note('fault', `silence ${names.join(', ')}`);
  const resume = scene.kubelets.silence(names);
  await last();
  resume();
  scene.timeline.note('fault', `resume ${names.join(', ')}`);
  // So that the next fault does not find them silent still.
  await wait(scene, 3000);
}
