import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { Endpoints, EndpointSlices, Events, Pods, Services } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { endpointSliceMirroringController } from '@kcm/endpointslice-mirroring';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { isSpecialAddress } from '@kcm/service-endpoints';
import { Registry } from 'prom-client';
import { endpointsController } from './controller.js';

const REFUSE = { type: 'refuse', code: 403 };

let cluster, client, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  namespace = await cluster.namespace();
  at = { namespace, name: 'web' };
});
afterEach(async () => {
  proxy.heal();
  await running?.stop();
  await client.delete(Services, at);
});

async function run(controller, options = {}) {
  running = await cluster.run([controller], { kubeconfig: proxy.kubeconfig, ...options });
}
const addService = (selector) =>
  client.create(Services, { metadata: at, spec: { selector, ports: [{ port: 80 }] } });
const explains = (resource, pattern) =>
  eventually(() => expect(running.manager.explain(resource, at)[0].notes.join()).toMatch(pattern));
const warns = (kind, reason) =>
  eventually(async () =>
    expect((await client.list(Events, { namespace })).items).toContainEqual(
      expect.objectContaining({ reason, involvedObject: expect.objectContaining({ kind }) }),
    ),
  );

async function plansOneCreate(controller) {
  const planned = [];
  await run(controller, {
    dryRun: (write) => write.namespace === namespace && planned.push(write.verb),
  });
  await eventually(() => expect(planned).toEqual(['create']));
}

describe('the Endpoints controller', () => {
  const labels = { app: 'web' };
  const writes = (verb) => ({ verb, resource: 'endpoints', namespace });
  const lists = (count) =>
    cluster.eventually(
      Endpoints,
      at,
      ({ subsets }) => (subsets?.[0].addresses.length ?? 0) === count,
    );

  async function addPod(number, ip = `10.1.0.${number}`) {
    const metadata = { namespace, name: `pod-${number}`, labels };
    await client.create(Pods, { metadata, spec: { containers: [{ name: 'main', image: 'x' }] } });
    const status = {
      podIPs: [{ ip }],
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    await client.patch(Pods, metadata, { status }, { subresource: 'status' });
  }

  it('warns of a refused create and a refused update, and recovers', async () => {
    const [allowCreate, allowUpdate] = ['create', 'update'].map((verb) =>
      proxy.inject(writes(verb), REFUSE),
    );
    await run(endpointsController);
    await addService(labels);
    await warns('Service', 'FailedToCreateEndpoint');
    allowCreate();
    await lists(0);
    await addPod(1);
    await warns('Endpoints', 'FailedToUpdateEndpoint');
    allowUpdate();
    await lists(1);
  });

  it('leaves out only the pod whose address the apiserver refuses, and says so', async () => {
    await Promise.all([addPod(1, '127.0.0.1'), addPod(2)]);
    await addService(labels);
    await run(endpointsController);
    await lists(1);
    await explains(Services, /Pod pod-1 is left out/);
  });

  it.each([
    '0.0.0.0 0.0.0.1 126.255.255.255 127.9.9.9 10.127.0.1 169.254.1.1 169.25.4.1',
    '224.0.0.251 224.0.1.1 255.255.255.255',
    ':: ::1 ::2 ::10 fe7f::1 fe80::1 febf::1 fec0::1 fe8::1 ff02::1 ff12::1 ff01::1 ff2::1',
  ])('agrees with the apiserver on which of these addresses it refuses: %s', async (text) => {
    for (const ip of text.split(' ')) {
      const subsets = [{ addresses: [{ ip }], ports: [{ port: 80 }] }];
      const code = await client.create(Endpoints, { metadata: at, subsets }, { dryRun: true }).then(
        () => 201,
        (error) => error.code,
      );
      expect({ ip, code }).toEqual({ ip, code: isSpecialAddress(ip) ? 422 : 201 });
    }
  });

  it("carries a batch period's changes in one write", async () => {
    const clock = new VirtualClock();
    await addService(labels);
    await run(endpointsController.with({ batchPeriodMs: 5000 }), { clock });
    await lists(0);
    await Promise.all([1, 2, 3].map((number) => addPod(number)));
    await clock.advance(4999);
    await consistently(() => proxy.matching(writes('update')).length === 0, { forMs: 500 });
    await clock.advance(1);
    await lists(3);
    expect(proxy.matching(writes('update'))).toHaveLength(1);
  });

  it('explains what it lists, and why it lists nothing', async () => {
    await addPod(1);
    await addService(labels);
    await run(endpointsController);
    await explains(Services, '1 ready addresses and 0 that are not ready');
    await client.patch(Services, at, { spec: { selector: null } });
    await explains(Services, 'It selects no pods');
  });

  it('plans its writes in a dry run', async () => {
    await addService(labels);
    await plansOneCreate(endpointsController);
    expect(await client.get(Endpoints, at)).toBeUndefined();
  });
});

describe('the mirroring controller', () => {
  const subset = (port, ...ips) => ({ addresses: ips.map((ip) => ({ ip })), ports: [{ port }] });
  const slices = async () => (await client.list(EndpointSlices, { namespace })).items;

  async function write(...subsets) {
    await addService(undefined);
    await client.create(Endpoints, { metadata: at, subsets });
  }

  it("keeps Go's metrics, and explains", async () => {
    const registry = new Registry();
    const shows = (...lines) =>
      eventually(async () => {
        const text = (await registry.metrics()).replaceAll(
          'endpoint_slice_mirroring_controller_',
          '',
        );
        expect(text.split('\n')).toEqual(expect.arrayContaining(lines));
      });
    await write(subset(80, '10.2.0.1', '10.2.0.2', '10.2.0.3'), subset(81, '10.2.0.4'));
    await run(endpointSliceMirroringController.with({ maxEndpointsPerSubset: 2 }), {
      registry,
      clock: new VirtualClock(),
    });
    await shows(
      'endpoints_desired 3',
      'num_endpoint_slices 2',
      'desired_endpoint_slices 2',
      'endpoints_added_per_sync_sum 3',
      'addresses_skipped_per_sync_sum 1',
      'changes{operation="create"} 2',
    );
    await explains(Endpoints, 'mirrored in 2 slices');
    const subsets = [{ notReadyAddresses: [{ ip: '10.2.0.1' }], ports: [{ port: 80 }] }];
    await client.patch(Endpoints, at, { subsets });
    await shows(
      'endpoints_desired 1',
      'endpoints_updated_per_sync_sum 1',
      'endpoints_removed_per_sync_sum 2',
      'changes{operation="update"} 1',
      'changes{operation="delete"} 1',
    );
    await client.patch(Services, at, { spec: { selector: { app: 'web' } } });
    await shows('endpoints_desired 0', 'num_endpoint_slices 0', 'changes{operation="delete"} 2');
    await explains(Endpoints, 'their Service has a selector');
  });

  it('asks for one slice while slices are refused, warns, and recovers', async () => {
    const clock = new VirtualClock();
    await write(...Array.from({ length: 20 }, (_, i) => subset(80 + i, '10.2.0.1')));
    const allow = proxy.inject({ verb: 'create', resource: 'endpointslices' }, REFUSE);
    await run(endpointSliceMirroringController, { clock });
    await eventually(() => running.manager.explain(Endpoints, at)[0].failures === 1);
    expect(allow.hits).toBe(1);
    allow();
    await clock.advance(1000);
    await warns('Endpoints', 'FailedToUpdateEndpointSlices');
    await eventually(async () => expect(await slices()).toHaveLength(20));
  });

  it('plans its writes in a dry run', async () => {
    await write(subset(80, '10.2.0.1'));
    await plansOneCreate(endpointSliceMirroringController);
    expect(await slices()).toEqual([]);
  });
});
