import { describe, expect, it } from '@jest/globals';
import { ConfigMaps, connect, isOutcomeUnknown, Pods, Secrets } from '../index.js';
import { useCluster } from '../rig.fixture.js';

const { scene } = useCluster();
const Images = Pods.select('spec.containers.image', 'status.phase');

describe.each(['application/vnd.kubernetes.protobuf', 'application/json'])(
  'the answer to a write, in %s,',
  (contentType) => {
    const connected = (body) =>
      scene(async ({ cluster, namespace, proxy }) => {
        const client = await connect({ kubeconfig: proxy.kubeconfig, env: {}, contentType });
        cluster.defer(() => client.close());
        const spec = { containers: [{ name: 'c', image: 'one' }] };
        await body({ client, proxy, draft: { metadata: { namespace, name: 'a' }, spec } });
      });

    it.concurrent(
      'holds the fields that were asked for, as they are stored',
      connected(async ({ client, draft }) => {
        const created = await client.create(Pods, draft, { answer: Images });
        const whole = await client.get(Pods, draft.metadata);
        const { namespace, name, uid, resourceVersion } = whole.metadata;
        expect(created).toEqual({
          metadata: { namespace, name, uid, resourceVersion },
          spec: { containers: [{ image: 'one' }] },
          status: { phase: 'Pending' },
        });
        const updated = await client.update(
          Pods,
          { ...whole, status: { ...whole.status, phase: 'Failed' } },
          { subresource: 'status', answer: Pods.select() },
        );
        const { metadata, status } = await client.get(Images, draft.metadata);
        expect([updated, status.phase]).toEqual([{ metadata }, 'Failed']);
        expect(metadata.resourceVersion).not.toBe(resourceVersion);
      }),
    );

    it.concurrent(
      'leaves the outcome unknown if it is cut short',
      connected(async ({ client, proxy, draft }) => {
        proxy.inject({ verb: 'create' }, { type: 'truncate' });
        const error = await client.create(Pods, draft, { answer: Images }).catch((e) => e);
        expect(isOutcomeUnknown(error)).toBe(true);
      }),
    );

    it.concurrent(
      'cannot be of another kind, and nothing is sent',
      connected(async ({ client, proxy, draft: { metadata } }) => {
        await expect(client.create(ConfigMaps, { metadata }, { answer: Secrets })).rejects.toThrow(
          'a write of configmaps cannot answer with secrets',
        );
        expect(proxy.requests).toEqual([]);
      }),
    );
  },
);
