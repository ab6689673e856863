import type { Random } from '../chaos/random.js';

export const INT32 = 2 ** 31 - 1;
export const INT64 = 2n ** 63n - 1n;
const TIMES = ['0001-01-01T00:00:01Z', '1969-12-31T23:59:59Z', '9999-12-31T23:59:59Z'];
/** Storage must fit in 64 bits. */
const SIZES = [`${INT64}`, '8Ei'];
const QUANTITIES = [...SIZES, '1e30', '1e2000', '9'.repeat(1100)];
const MANY = 2000;
/** What every JavaScript object seems to have. */
export const INHERITED = ['constructor', 'toString', 'valueOf', 'hasOwnProperty'];

/** Edits a manifest in a way that the apiserver accepts, whichever others are applied with it. */
export type Extreme = (manifest, random: Random) => unknown;

export function many<T>(make: (index: number) => T, length = MANY): T[] {
  return Array.from({ length }, (_, index) => make(index));
}

export function mapOf(keys: readonly string[], value: unknown = 'v') {
  return Object.fromEntries(keys.map((key) => [key, value]));
}

/** Long runs that end in a mismatch, which is what makes a regular expression backtrack. */
export function longText(random: Random, length = 100_000) {
  return `${random.pick(['a', '9', ' ', '-', 'a.', '/', '<']).repeat(length).slice(0, length)}!`;
}

export const manyLabels = () => mapOf([...INHERITED, ...many((i) => `l${i}`)]);

export const manyTerms = () => [
  ...many((i) => ({ key: `t${i}`, operator: 'DoesNotExist' })),
  { key: 'isPrototypeOf', operator: 'DoesNotExist' },
  { key: 'tier', operator: 'NotIn', values: many((i) => `${i}`, 20_000) },
];

export function manyConditions(random: Random, types: readonly string[] = []) {
  const lastTransitionTime = random.pick(TIMES);
  return [...INHERITED, ...many((i) => `C${i}`, 1000), ...types].map((type) => ({
    type,
    status: 'True',
    reason: 'constructor',
    message: '',
    lastTransitionTime,
  }));
}

/** Sets fields by their dotted paths. A function is given the source of choices. */
export function set(fields: Record<string, unknown>): Extreme {
  return (manifest, random) => {
    for (const [path, value] of Object.entries(fields)) {
      const steps = path.split('.');
      const parent = steps.slice(0, -1).reduce((at, step) => (at[step] ??= {}), manifest);
      parent[steps.at(-1)!] = typeof value === 'function' ? value(random) : value;
    }
  };
}

/** One of these, for where all of them would cost the apiserver too much. */
export function anyOf(extremes: readonly Extreme[]): Extreme {
  return (manifest, random) => random.pick(extremes)(manifest, random);
}

export const anyTime = (random: Random) => random.pick(TIMES);
export const anySize = (random: Random) => random.pick(SIZES);
export const anyQuantity = (random: Random) => random.pick(QUANTITIES);

/** The annotations that controllers read as numbers or times. */
const PARSED = [
  'deployment.kubernetes.io/revision',
  'deployment.kubernetes.io/desired-replicas',
  'deployment.kubernetes.io/max-replicas',
  'deployment.kubernetes.io/revision-history',
  'batch.kubernetes.io/job-completion-index',
  'batch.kubernetes.io/job-index-failure-count',
  'batch.kubernetes.io/cronjob-scheduled-timestamp',
  'endpoints.kubernetes.io/last-change-trigger-time',
  'node.alpha.kubernetes.io/ttl',
];

/** For an object of any kind. `owner` is a reference to an object that stays. */
export function ofMetadata(owner: object): Extreme[] {
  return [
    ({ metadata }) => (metadata.labels = { ...manyLabels(), ...metadata.labels }),
    ({ metadata }, random) =>
      (metadata.annotations = {
        ...mapOf(INHERITED, longText(random, 20_000)),
        ...mapOf(PARSED, random.pick([`${INT64}`, `-${INT64}`, '9'.repeat(5000), 'NaN', ''])),
        ...metadata.annotations,
      }),
    ({ metadata }) =>
      (metadata.finalizers = [
        ...new Set([...(metadata.finalizers ?? []), ...many((i) => `example.com/f${i}`)]),
      ]),
    // The live owner keeps it. The others' kind is not served, so they cost no reads.
    ({ metadata }) =>
      (metadata.ownerReferences = [
        ...(metadata.ownerReferences ?? []).filter(({ controller }) => controller),
        owner,
        ...['__proto__', ...many(String)].map((uid) => ({ ...owner, kind: 'constructor', uid })),
      ]),
  ];
}

const OF_POD_SPEC: Extreme[] = [
  set({
    tolerations: [
      ...many((i) => ({ key: `t${i}`, operator: 'Exists' })),
      { operator: 'Exists', effect: 'NoExecute', tolerationSeconds: INT64 },
    ],
  }),
  set({
    volumes: (random: Random) => [
      ...many((i) => ({ name: `v${i}`, emptyDir: {} }), 1000),
      { name: 'constructor', persistentVolumeClaim: { claimName: longText(random) } },
      { name: 'azure', azureFile: { secretName: longText(random), shareName: 'share' } },
      { name: 'csi', csi: { driver: 'constructor', volumeAttributes: mapOf(['__proto__']) } },
    ],
  }),
  set({
    'containers.0.ports': [
      { name: 'constructor', containerPort: 65_535 },
      ...many((i) => ({ name: `p${i}`, containerPort: i + 1 }), 1000),
    ],
  }),
  set({ 'containers.0.env': (random: Random) => [{ name: '__proto__', value: longText(random) }] }),
  set({
    'containers.0.resources.requests': (random: Random) =>
      mapOf(['cpu', 'memory'], anyQuantity(random)),
  }),
  set({
    'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms': [
      { matchExpressions: [{ key: 'constructor', operator: 'Gt', values: [`${INT64}`] }] },
      { matchExpressions: manyTerms() },
    ],
  }),
  set({ terminationGracePeriodSeconds: INT64 }),
];

/** For the pod spec that `specOf` finds in a manifest. */
export function ofPodSpec(specOf: (manifest) => object): Extreme[] {
  return OF_POD_SPEC.map((extreme) => (manifest, random) => extreme(specOf(manifest), random));
}
