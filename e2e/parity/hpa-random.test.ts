import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import {
  defineCustomController,
  defineResource,
  HorizontalPodAutoscalers,
  Pods,
  type HorizontalPodAutoscaler,
} from '@kcm/core';
import {
  eventually,
  simulateMetrics,
  startCluster,
  type Cluster,
  type SimulatedMetrics,
} from '@kcm/envtest';
import { startManager, type Implementation } from '../harness/manager-process.js';
import { serverIsAtLeast } from '../harness/server-version.js';
import { randomCases } from './hpa-cases.fixture.js';

// Go is the oracle here, and it comes with the server, so an older one may decide differently.
const itFrom134 = serverIsAtLeast('1.34') ? it : it.skip;

const GATES = '--feature-gates=HPAConfigurableTolerance=true,HPAScaleToZero=true';
const namespace = 'default';
const cases = randomCases(240, Number(process.env.KCM_SEED ?? 1), Date.now());

const Fleets = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Fleet',
  plural: 'fleets',
  namespaced: true,
});
const FLEETS = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: fleets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Fleet, plural: fleets }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
      subresources:
        scale:
          specReplicasPath: .spec.size
          statusReplicasPath: .status.size
          labelSelectorPath: .status.selector
`;

let cluster: Cluster;
let metrics: SimulatedMetrics;
let theirs: Awaited<ReturnType<typeof decisionsOf>>;
/** By uid: the first status of each autoscaler. */
const firstStatus = new Map<string, HorizontalPodAutoscaler['status']>();

async function forEachCase<T>(work: (one: (typeof cases)[number]) => Promise<T>) {
  const results: T[] = [];
  for (let i = 0; i < cases.length; i += 20) {
    results.push(...(await Promise.all(cases.slice(i, i + 20).map(work))));
  }
  return results;
}

async function stage({ name: metric, pods, total }: (typeof cases)[number]) {
  const labels = { verb: 'get' };
  for (const { name, spec, status, isTerminating, usage, value } of pods) {
    const metadata = {
      namespace,
      name,
      labels: { fleet: metric },
      finalizers: ['example.com/keep'],
    };
    await cluster.client.create(Pods, { metadata, spec });
    await cluster.client.patch(Pods, metadata, { status }, { subresource: 'status' });
    if (isTerminating) await cluster.client.delete(Pods, metadata);
    metrics.setUsage(metadata, usage);
    metrics.setCustom({ namespace, name, metric, labels }, value);
  }
  metrics.setCustom({ namespace, resource: 'services', name: metric, metric, labels }, total);
  metrics.setCustom({ namespace, resource: 'namespaces', name: namespace, metric, labels }, total);
  metrics.setExternal({ namespace, metric, labels }, total);
  metrics.setExternal({ namespace, metric, labels: { verb: 'put' } }, '7');
}

beforeAll(async () => {
  cluster = await startCluster({ crds: FLEETS, apiserverFlags: [GATES] });
  metrics = await simulateMetrics(cluster);
  await forEachCase(stage);
  await metrics.refresh();
  const witness = defineCustomController({
    name: 'witness',
    watches: { autoscalers: HorizontalPodAutoscalers },
    start: ({ caches }) => {
      caches.autoscalers.onChange((current) => {
        const { metadata, status } = current ?? {};
        if (status?.conditions && !firstStatus.has(metadata!.uid))
          firstStatus.set(metadata!.uid, status);
      });
    },
  });
  await cluster.run([witness]);
  theirs = await decisionsOf('go');
}, 400_000);
afterAll(() => cluster?.stop());

function start(implementation: Implementation, ...more: string[]) {
  const flags = [
    GATES,
    '--horizontal-pod-autoscaler-sync-period=3s',
    '--horizontal-pod-autoscaler-cpu-initialization-period=1h',
    ...more,
  ];
  return startManager(cluster, {
    implementation,
    controllers: ['horizontal-pod-autoscaler-controller'],
    flags,
  });
}

/** Gives a program fresh targets and autoscalers over the same pods, and notes its first word on each. */
async function decisionsOf(implementation: Implementation) {
  await cluster.client.deleteCollection(HorizontalPodAutoscalers, namespace);
  const uids = await forEachCase(async ({ name, replicas, statusReplicas, spec }) => {
    const scaleTargetRef = {
      apiVersion: Fleets.apiVersion,
      kind: Fleets.kind,
      name: `${name}-${implementation}`,
    };
    await cluster.client.create(Fleets, {
      metadata: { namespace, name: scaleTargetRef.name },
      spec: { size: replicas },
      status: { size: statusReplicas, selector: `fleet=${name}` },
    });
    const draft = { metadata: { namespace, name }, spec: { ...spec, scaleTargetRef } };
    return (await cluster.client.create(HorizontalPodAutoscalers, draft)).metadata.uid;
  });
  const manager = start(implementation, '--horizontal-pod-autoscaler-downscale-stabilization=0s');
  try {
    const explain = () => manager.output().slice(-3000);
    await eventually(() => uids.every((uid) => firstStatus.has(uid)), { explain });
  } finally {
    await manager.stop();
  }
  return uids.map((uid) => {
    const { lastScaleTime, conditions = [], ...numbers } = firstStatus.get(uid)!;
    const said = conditions.map(({ type, status, reason, message = '' }) => ({
      type,
      status,
      reason,
      // Of several pods that lack a request, Go names any.
      message: message.replace(/ Pod \S+$/, ' Pod'),
    }));
    return { ...numbers, hasScaled: lastScaleTime !== undefined, conditions: said };
  });
}

itFrom134(
  'would change nothing about the autoscalers that Go has settled (needs 1.34)',
  async () => {
    const dryRun = start(
      'ours',
      '--dry-run',
      '--once',
      '--horizontal-pod-autoscaler-sync-period=1h',
    );
    await dryRun.exited;
    const planned = dryRun.output().split('\n\n');
    const settled = cases.filter((_, i) => !theirs[i]!.hasScaled).map(({ name }) => name);
    expect(settled.length).toBeGreaterThan(50);
    expect(planned.filter((text) => settled.includes(/case-\d+/.exec(text)?.[0] ?? ''))).toEqual(
      [],
    );
    expect(dryRun.output()).toContain(namespace + '/case-');
  },
);

itFrom134(
  'decides and reports 240 random cases exactly as Go does (needs 1.34)',
  async () => {
    const ours = await decisionsOf('ours');
    const differing = cases.flatMap((_, i) => (isDeepStrictEqual(ours[i], theirs[i]) ? [] : [i]));
    const shown = (decisions: typeof ours) =>
      differing.slice(0, 5).map((i) => ({ case: cases[i]!.name, ...decisions[i] }));
    expect(shown(ours)).toEqual(shown(theirs));

    // The cases are worth something only if they go every way.
    const changes = theirs.map(({ hasScaled, desiredReplicas, currentReplicas = 0 }) =>
      hasScaled ? Math.sign(desiredReplicas - currentReplicas) : 0,
    );
    for (const direction of [-1, 0, 1]) {
      expect(changes.filter((change) => change === direction).length).toBeGreaterThan(20);
    }
    const reasons = new Set(
      theirs.flatMap(({ conditions }) => conditions.map(({ reason }) => reason)),
    );
    const expected = [
      ...['ScaleUpLimit', 'ScaleDownLimit', 'TooManyReplicas', 'TooFewReplicas', 'ScalingDisabled'],
      ...['ScaleUpStabilized', 'ScaleDownStabilized', 'ReadyForNewScale', 'SucceededRescale'],
      ...['Resource', 'ContainerResource', 'Pods', 'Object', 'External'].map(
        (type) => `FailedGet${type}Metric`,
      ),
    ];
    expect(expected.filter((reason) => !reasons.has(reason))).toEqual([]);
  },
  400_000,
);
