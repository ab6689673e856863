import { planSlices } from './plan.js';
import { zoneSharesOf } from './zone-shares.js';

export function service(spec = {}, metadata = {}) {
  return {
    metadata: { namespace: 'ns', name: 'web', uid: 'web-uid', resourceVersion: '1', ...metadata },
    spec: {
      selector: { app: 'web' },
      clusterIP: '10.96.0.9',
      ipFamilies: ['IPv4'],
      ports: [{ name: 'http', port: 80, protocol: 'TCP', targetPort: 'http' }],
      ...spec,
    },
  };
}

export function pod(id, { ready = true, port = 8080, node = 'a', spec = {}, status = {} } = {}) {
  return {
    metadata: { namespace: 'ns', name: `pod-${id}`, uid: `uid-${id}`, resourceVersion: '1' },
    spec: {
      nodeName: node,
      containers: [{ ports: [{ name: 'http', containerPort: port, protocol: 'TCP' }] }],
      ...spec,
    },
    status: {
      podIPs: [{ ip: `10.0.${id >> 8}.${id & 255}` }, { ip: `fd00::1:${id}` }],
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      ...status,
    },
  };
}

export function pods(count, options = {}, from = 0) {
  return Array.from({ length: count }, (_, i) => pod(from + i, options));
}

/** A node in the zone of its own name. */
export function node(name, { cpu = '4', ready = true, labels = {} } = {}) {
  return {
    metadata: { name, labels: { 'topology.kubernetes.io/zone': name, ...labels } },
    status: {
      allocatable: { cpu },
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    },
  };
}

export function plan({ nodes = [node('a'), node('b'), node('c')], ...situation }) {
  return planSlices({
    service: service(),
    pods: [],
    slices: [],
    nodeNamed: (name) => nodes.find(({ metadata }) => metadata.name === name),
    zoneShares: () => zoneSharesOf(nodes),
    maxEndpointsPerSlice: 100,
    preferSameTrafficDistribution: true,
    ...situation,
  });
}

/** The slices after one write. */
export function after(slices, { verb, slice }) {
  const stored = JSON.parse(JSON.stringify(slice));
  if (verb === 'create') {
    const name = `web-${Math.max(0, ...slices.map(({ metadata }) => +metadata.name.slice(4))) + 1}`;
    return [...slices, { ...stored, metadata: { ...stored.metadata, name } }];
  }
  return slices.flatMap((one) =>
    one.metadata.name !== slice.metadata.name ? [one] : verb === 'update' ? [stored] : [],
  );
}

export function writesOf(situation) {
  const { first, last } = plan(situation);
  return [...first, ...last];
}

/** The slices once the plan is carried out. */
export function settled(situation) {
  return writesOf(situation).reduce(after, situation.slices ?? []);
}

export function endpointsOf(slices) {
  return slices.flatMap(({ endpoints }) => endpoints);
}
