import { timestamp } from '@kcm/core';
import fc from 'fast-check';

const pick = fc.constantFrom;
const upTo = (max: number, min = 0) => fc.integer({ min, max });
/** `usual`, but one time in `odds` one of the others. */
const mostly = <T>(odds: number, usual: fc.Arbitrary<T>, ...others: T[]) =>
  fc.oneof({ weight: odds - 1, arbitrary: usual }, { weight: 1, arbitrary: pick(...others) });
const rarely = <T>(odds: number, usual: T, ...others: T[]) =>
  mostly(odds, fc.constant(usual), ...others);

/** Seconds before the test began. None is near a limit that the test's own duration could cross. */
const AGES = {
  old: { started: 7200, changed: 7190 },
  oldAndChangedLately: { started: 7200, changed: 60 },
  young: { started: 100, changed: 90 },
  youngAndJustChanged: { started: 100, changed: 5 },
};

const pod = fc.record({
  phase: rarely(6, 'Running', 'Pending', 'Pending', 'Failed', 'Succeeded'),
  ready: rarely<string | undefined>(5, 'True', 'False', 'False', 'Unknown', undefined),
  age: mostly(3, fc.constant(AGES.old), ...Object.values(AGES)),
  isTerminating: rarely(12, false, true),
  readings: rarely(5, 1, 0, 0, 2),
  lacks: rarely<string | undefined>(25, undefined, 'request', 'sidecar', 'sidecar reading'),
  /** Percent of the workload's level. */
  share: mostly(2, upTo(130, 70), 100),
});

const policy = fc.record({
  type: pick('Pods', 'Percent'),
  value: pick(1, 2, 3, 10, 33, 50, 70, 100, 250),
  periodSeconds: pick(15, 60, 1800),
});

const rules = fc.record(
  {
    stabilizationWindowSeconds: pick(0, 3600),
    selectPolicy: mostly(6, pick('Max', 'Min'), 'Disabled'),
    policies: fc.array(policy, { minLength: 1, maxLength: 3 }),
    tolerance: pick('0', '10m', '50m', '350m', '1'),
  },
  { requiredKeys: [] },
);

const metric = fc.record({
  type: pick('Resource', 'Resource', 'ContainerResource', 'Pods', 'Object', 'External'),
  resource: pick('cpu', 'cpu', 'memory'),
  container: pick('app', 'sidecar'),
  isAverage: fc.boolean(),
  targetPercent: pick(25, 50, 50, 80, 100, 150),
  selector: pick(
    undefined,
    { matchLabels: { verb: 'get' } },
    { matchExpressions: [{ key: 'verb', operator: 'In', values: ['head', 'get'] }] },
  ),
  isUnknown: rarely(10, false, true),
});

const scene = fc.record({
  pods: fc.array(pod, { minLength: 1, maxLength: 4 }),
  /** How far the spec, and then the status, are from the number of pods. */
  drift: rarely(4, 0, -1, 1, 3, 8, -9),
  surge: rarely(4, 0, 1, 2),
  minReplicas: rarely(4, 1, 0, 2, 3),
  maxReplicas: pick(3, 6, 20, 100, 100),
  metrics: fc.array(metric, { minLength: 1, maxLength: 3 }),
  behavior: fc.option(fc.record({ scaleUp: rules, scaleDown: rules }), { nil: undefined, freq: 2 }),
  level: mostly(3, fc.oneof(upTo(50, 2), upTo(220, 5)), 0, 45, 50, 55, 90, 100, 110, 900),
  spelling: upTo(3),
  podLevel: rarely<object | undefined>(6, undefined, { cpu: '2' }, { memory: '1Gi' }),
});

type Scene = typeof scene extends fc.Arbitrary<infer T> ? T : never;

/** One amount of thousandths in four ways. */
function spell(millis: number, spelling: number) {
  const whole = Math.round(millis);
  return [`${whole}m`, `${whole / 1000}`, `${whole}e-3`, `${whole * 1e6 + 1}n`][spelling];
}

const isSingleValue = ({ type }: { type: string }) => type === 'Object' || type === 'External';

function metricOf(name: string, drawn: Scene['metrics'][number]) {
  const { type, resource, container, isAverage, targetPercent, selector, isUnknown } = drawn;
  const averageValue = resource === 'cpu' ? `${targetPercent * 2}m` : `${targetPercent}Mi`;
  const ofResource = {
    name: resource,
    target: isAverage
      ? { type: 'AverageValue', averageValue }
      : { type: 'Utilization', averageUtilization: targetPercent },
  };
  const metric = { name: isUnknown ? 'unknown' : name, selector };
  const average = { type: 'AverageValue', averageValue: `${targetPercent}` };
  const target = isAverage ? average : { type: 'Value', value: `${targetPercent * 2}` };
  const describedObject = {
    apiVersion: 'v1',
    kind: container === 'app' ? 'Service' : 'Namespace',
    name,
  };
  const sources = {
    Resource: { resource: ofResource },
    ContainerResource: { containerResource: { ...ofResource, container } },
    Pods: { pods: { metric, target: average } },
    Object: { object: { metric, describedObject, target } },
    External: { external: { metric, target } },
  };
  return { type, ...sources[type] };
}

function podOf(
  name: string,
  drawn: Scene['pods'][number],
  { level, spelling, podLevel }: Scene,
  now: number,
) {
  const { phase, ready, age, lacks, share, readings, isTerminating } = drawn;
  const container = (name: string, requests: object) => ({
    name,
    image: 'x',
    resources: { requests },
  });
  const sidecar = {
    ...container('sidecar', { cpu: '50m', memory: '20Mi' }),
    restartPolicy: 'Always',
  };
  const percent = (level * share) / 100;
  const usage = (cpuMillis: number, mebibytes: number) => ({
    cpu: spell((cpuMillis * percent) / 100, spelling),
    memory: `${Math.round((mebibytes * 1024 * percent) / 100)}Ki`,
  });
  const reading = (factor: number) => ({
    containers: {
      app: usage(200 * factor, 100 * factor),
      ...(!lacks?.startsWith('sidecar') && { sidecar: usage(70, 10) }),
    },
    timestamp: timestamp(now),
    window: '30s',
  });
  const lastTransitionTime = timestamp(now - age.changed * 1000);
  return {
    name,
    isTerminating,
    spec: {
      containers: [container('app', lacks === 'request' ? {} : { cpu: '200m', memory: '100Mi' })],
      initContainers: [
        ...(lacks === 'sidecar' ? [] : [sidecar]),
        container('setup', { cpu: '300m', memory: '10Mi' }),
      ],
      resources: podLevel && { requests: podLevel },
    },
    status: {
      phase,
      startTime: timestamp(now - age.started * 1000),
      conditions: ready ? [{ type: 'Ready', status: ready, lastTransitionTime }] : [],
    },
    usage: [reading(3), reading(1)].slice(2 - readings),
    value: readings > 0 ? spell(percent * 1000, spelling) : undefined,
  };
}

/** Seeded autoscalers, each with its pods and readings. */
export function randomCases(count: number, seed: number, now: number) {
  return fc.sample(scene, { numRuns: count, seed, unbiased: true }).map((drawn, i) => {
    const { pods, drift, surge, maxReplicas, behavior, level, spelling } = drawn;
    const name = `case-${i}`;
    // With no ready pod, Go answers any reading of a `Value` target with zero, and we do not.
    const hasReadyPod = pods.some(({ phase, ready }) => phase === 'Running' && ready === 'True');
    const metrics = drawn.metrics.map((one) =>
      metricOf(name, { ...one, isAverage: one.isAverage || (isSingleValue(one) && !hasReadyPod) }),
    );
    const canWake = metrics.some(isSingleValue);
    const minReplicas = drawn.minReplicas || (canWake ? 0 : 1);
    const replicas = Math.max(0, pods.length + drift);
    return {
      name,
      replicas,
      // With none, Go divides by zero and reports garbage.
      statusReplicas: Math.max(1, replicas + surge),
      spec: { minReplicas, maxReplicas, metrics, behavior },
      pods: pods.map((one, j) => podOf(`${name}-${j}`, one, drawn, now)),
      total: spell(level * 1000 * pods.length, spelling),
    };
  });
}
