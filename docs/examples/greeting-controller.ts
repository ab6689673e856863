import {
  addFinalizer,
  allow,
  ConfigMaps,
  deepEqual,
  defineController,
  defineResource,
  isTerminating,
  keyOf,
  option,
  referring,
  removeFinalizer,
  subresource,
} from '@kcm/core';

export const Greetings = defineResource<{
  spec: { text: string };
  status?: { observedGeneration?: number; publishedAs?: string };
}>({
  group: 'example.com',
  version: 'v1',
  kind: 'Greeting',
  plural: 'greetings',
  namespaced: true,
});

const FINALIZER = 'example.com/unpublish';
const SOURCE = 'example.com/greeting';
const Copies = ConfigMaps.select('data.text', `metadata.annotations[${SOURCE}]`);

/**
 * Publishes each Greeting as a ConfigMap in one shared namespace. An owner reference cannot cross
 * namespaces, so a finalizer does the cleaning up.
 */
export const greetingController = defineController({
  name: 'greeting-controller',
  for: Greetings,
  related: {
    copies: referring(Copies, (copy) => {
      const source = copy.metadata.annotations?.[SOURCE];
      return source ? [source] : [];
    }),
  },
  options: { board: option.string('greeting-namespace', 'default', 'Where to publish.') },
  permissions: [
    allow(Greetings, 'update'),
    allow(subresource(Greetings, 'status'), 'update'),
    allow(ConfigMaps, 'get', 'create', 'patch', 'delete'),
  ],

  async reconcile(found, { related, options, api, events }) {
    const at = { namespace: options.board, name: `greeting-${found.metadata.uid}` };
    const copy = related.copies.find(({ metadata }) => keyOf(metadata) === keyOf(at));

    if (isTerminating(found)) {
      // Once the finalizer is gone there is no second chance, so ask the server and not the cache.
      const live = await api.get(ConfigMaps, at);
      if (live) await api.delete(ConfigMaps, live);
      await removeFinalizer(api, Greetings, found, FINALIZER);
      return;
    }

    const greeting = await addFinalizer(api, Greetings, found, FINALIZER);
    const data = { text: greeting.spec.text };
    if (!copy) {
      const annotations = { [SOURCE]: keyOf(greeting.metadata) };
      await api.create(ConfigMaps, { metadata: { ...at, annotations }, data });
      events.normal(Greetings, greeting, 'Published', `Published as ${keyOf(at)}`);
    } else if (copy.data?.text !== data.text) {
      await api.patch(Copies, copy, { data });
    }

    const status = { observedGeneration: greeting.metadata.generation, publishedAs: at.name };
    if (!deepEqual(greeting.status, status)) {
      await api.updateStatus(Greetings, { ...greeting, status });
    }
  },
});
