import fc from 'fast-check';

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

/** Admission wants a request and a limit of CPU and memory from each container of a pod that it charges for them. */
const resources = fc
  .record({
    millicores: fc.integer({ min: 0, max: 1500 }),
    memory: fc.constantFrom('0', '1', '64Mi', '100M', '1.5Gi', '129e6'),
    disk: optional(fc.constantFrom('1Gi', '500M')),
    pages: optional(fc.constantFrom('2Mi', '64Mi')),
    gpus: optional(fc.constantFrom('1', '3')),
  })
  .map(({ millicores, memory, disk, pages, gpus }) => {
    const both = { 'ephemeral-storage': disk, 'hugepages-2Mi': pages, 'example.com/gpu': gpus };
    return {
      requests: { cpu: `${millicores}m`, memory, ...both },
      limits: { cpu: `${2 * millicores}m`, memory: memory === '0' ? '0' : '2Gi', ...both },
    };
  });

const term = fc.constantFrom({}, { namespaces: ['other'] }, { namespaceSelector: {} });
const affinity = fc
  .tuple(fc.constantFrom('podAffinity', 'podAntiAffinity'), fc.boolean(), term)
  .map(([sort, isRequired, where]) => {
    const podAffinityTerm = { topologyKey: 'zone', ...where };
    return {
      [sort]: isRequired
        ? { requiredDuringSchedulingIgnoredDuringExecution: [podAffinityTerm] }
        : { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm }] },
    };
  });

/** Valid pod specs, given a PriorityClass named `high` and a RuntimeClass with overhead named `heavy`. */
export const podSpecs = fc
  .record({
    containers: fc.array(fc.record({ resources }), { minLength: 1, maxLength: 3 }),
    initContainers: fc.array(
      fc.record({ resources, restartPolicy: optional(fc.constant('Always')) }),
      { maxLength: 4 },
    ),
    resources: optional(
      fc.constantFrom(
        { requests: { cpu: '20' } },
        { limits: { memory: '40Gi' } },
        { requests: { cpu: '20', memory: '20Gi' }, limits: { cpu: '30', memory: '30Gi' } },
      ),
    ),
    activeDeadlineSeconds: optional(fc.constant(60)),
    priorityClassName: optional(fc.constant('high')),
    runtimeClassName: optional(fc.constant('heavy')),
    affinity: optional(affinity),
  })
  .map(({ containers, initContainers, ...rest }) => ({
    ...rest,
    containers: containers.map((one, i) => ({ name: `c${i}`, image: 'pause', ...one })),
    initContainers: initContainers.map((one, i) => ({ name: `i${i}`, image: 'pause', ...one })),
  }));
