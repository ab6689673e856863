import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ConfigMaps,
  Deployments,
  EndpointSlices,
  inParallel,
  keyOf,
  Namespaces,
  Pods,
  Secrets,
  timestamp,
  type ObjectName,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';
import type { Contender, Implementation } from './contender.js';
import { secondsFor } from './results.js';
import { PATIENCE, type Stage } from './stage.js';

// Each exercise is the same work for either manager, and leaves the cluster settled.

/** Lets the status writes that follow one change end before the next. */
const BETWEEN_FLIPS_MS = 30;
const Names = Pods.select();
const Progress = Deployments.select('metadata.generation', 'status');

export async function podsOf(
  { client }: Stage,
  apps: readonly ObjectName[],
): Promise<ObjectName[]> {
  const lists = await inParallel(
    apps,
    ({ namespace, name }) => client.list(Names, { namespace, labelSelector: `app=${name}` }),
    2,
  );
  return lists.flatMap(({ items }) => items.map(({ metadata }) => metadata));
}

export async function annotate({ client }: Stage, pods: readonly ObjectName[]): Promise<void> {
  const patch = { metadata: { annotations: { 'example.com/seen': String(Date.now()) } } };
  await inParallel(pods, (pod) => client.patch(Names, pod, patch), 4);
}

/**
 * Makes each pod unready and then ready, one change at a time. Resolves to the milliseconds from each
 * request until a slice shows it, of the Service whose name begins with `service`.
 */
export async function flipReadiness(
  stage: Stage,
  pods: readonly ObjectName[],
  service = 'app-',
): Promise<number[]> {
  const view = EndpointSlices.select('endpoints.conditions.ready', 'endpoints.targetRef.name');
  const flips = pods.flatMap((pod) => [false, true].map((ready) => ({ pod, ready })));
  const arrivals = new EventEmitter();
  const latenciesMs: number[] = [];
  let startedAt = 0;
  const { seen } = await stage.expect(view, undefined, ({ metadata, endpoints }) => {
    const { pod, ready } = flips[latenciesMs.length] ?? {};
    const shows = endpoints.some(
      ({ targetRef, conditions }) => targetRef?.name === pod?.name && conditions?.ready === ready,
    );
    if (!shows || !metadata.name.startsWith(service)) return false;
    latenciesMs.push(performance.now() - startedAt);
    arrivals.emit('slice');
    return latenciesMs.length === flips.length;
  });
  for (const { pod, ready } of flips) {
    await sleep(BETWEEN_FLIPS_MS);
    const condition = {
      type: 'Ready',
      status: ready ? 'True' : 'False',
      lastTransitionTime: timestamp(Date.now()),
    };
    const how = { type: 'strategic', subresource: 'status' } as const;
    startedAt = performance.now();
    await Promise.all([
      Promise.race([once(arrivals, 'slice'), seen]),
      stage.client.patch(Names, pod, { status: { conditions: [condition] } }, how),
    ]);
  }
  return latenciesMs;
}

/** Restarts the applications together. Resolves to the seconds until `kubectl rollout status` would be content with all. */
export async function roll(stage: Stage, apps: readonly ObjectName[]): Promise<number> {
  const awaited = new Map<string, number>();
  for (const app of apps)
    awaited.set(
      keyOf(app),
      ((await stage.client.get(Progress, app))?.metadata.generation ?? 0) + 1,
    );
  const { seen } = await stage.expect(Progress, undefined, ({ metadata, status = {} }) => {
    const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
    const isCurrent =
      (status.observedGeneration ?? 0) >= (awaited.get(keyOf(metadata)) ?? Infinity);
    if (isCurrent && counts.every((count) => count === stage.podsPerApp))
      awaited.delete(keyOf(metadata));
    return awaited.size === 0;
  });
  const patch = {
    spec: {
      template: { metadata: { annotations: { 'example.com/restarted': String(Date.now()) } } },
    },
  };
  return secondsFor(() =>
    Promise.all([seen, inParallel(apps, (app) => stage.client.patch(Progress, app, patch))]),
  );
}

export async function smallNamespaces(
  { client, cluster }: Stage,
  count: number,
): Promise<string[]> {
  return inParallel(Array(count).keys(), async () => {
    const metadata = { namespace: await cluster.namespace('small'), name: 'settings' };
    await client.create(ConfigMaps, { metadata });
    await client.create(Secrets, { metadata });
    return metadata.namespace;
  });
}

export async function deleteNamespaces(stage: Stage, names: readonly string[]): Promise<void> {
  let left = names.length;
  const { seen } = await stage.expect(
    Namespaces,
    undefined,
    (_namespace, type) => type === 'DELETED' && --left === 0,
  );
  await Promise.all([seen, inParallel(names, (name) => stage.client.delete(Namespaces, { name }))]);
}

/** Stops `leader` beside a standby. Resolves to the seconds from SIGTERM until the standby has made a pod. */
export async function failOver(
  stage: Stage,
  implementation: Implementation,
  leader: Contender,
): Promise<number> {
  const standby = await stage.launch(implementation);
  await eventually(() => /attempting to acquire|Standing by/.test(standby.log), PATIENCE);
  await eventually(
    async () => (await stage.requestsDuring(() => standby.quiet())).length === 0,
    PATIENCE,
  );
  const seconds = await secondsFor(async () => {
    await leader.stop();
    await (
      await stage.askForPod()
    ).made;
  });
  await standby.stop();
  return seconds;
}
