import {
  ConfigMaps,
  controllerReference,
  defineController,
  inParallel,
  owned,
  Secrets,
  slowStart,
} from '../index.js';
import { everything } from '../rig.fixture.js';

/** Keeps `data.want` Secrets for each ConfigMap in one namespace, by counting what the cache has. */
export function keeper(namespace: string, more = {}) {
  return defineController({
    name: 'keeper',
    for: ConfigMaps.select('data'),
    related: { secrets: owned(Secrets.select()) },
    permissions: everything,
    maxBackoffMs: 100,
    async reconcile(map, { related: { secrets }, api, explain }) {
      if (map.metadata.namespace !== namespace) return;
      const want = Number(map.data?.want);
      explain(`It has ${secrets.length} of ${want}.`);
      const ownerReferences = [controllerReference(ConfigMaps, map)];
      const metadata = { namespace, generateName: `${map.metadata.name}-`, ownerReferences };
      await slowStart(want - secrets.length, () => api.create(Secrets, { metadata }));
      await inParallel(secrets.slice(want), (secret) => api.delete(Secrets, secret));
    },
    ...more,
  });
}

export function wanting(client, namespace: string, want: number, name = 'a') {
  const patch = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name },
    data: { want: String(want) },
  };
  return client.patch(ConfigMaps, { namespace, name }, patch, { type: 'apply' });
}

export async function secretsIn(client, namespace: string) {
  return (await client.list(Secrets.select(), { namespace })).items.map(
    ({ metadata }) => metadata.name,
  );
}
