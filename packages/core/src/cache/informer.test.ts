import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import { ConfigMaps, defineCustomController, inParallel, named, Secrets } from '../index.js';
import { useCluster } from '../rig.fixture.js';

const { scene } = useCluster();
const WATCH = { verb: 'watch', resource: 'configmaps' };
const LIST = { verb: 'list', resource: 'configmaps' };

/** A controller that only writes down what its cache tells it about one namespace. */
function observer(namespace, view = ConfigMaps.select('data'), name = 'observer') {
  const seen = { heard: [], cache: undefined, term: undefined };
  const controller = defineCustomController({
    name,
    watches: { objects: view },
    start(term) {
      Object.assign(seen, { cache: term.caches.objects, term });
      return term.caches.objects.follow((current, previous) => {
        const { metadata } = current ?? previous;
        const what = current && previous ? 'update' : current ? 'add' : 'delete';
        if (metadata.namespace === namespace) seen.heard.push(`${what} ${metadata.name}`);
      });
    },
  });
  return Object.assign(seen, { controller });
}

const make = ({ client, namespace }, name, data = {}) =>
  client.create(ConfigMaps, { metadata: { namespace, name }, data });
const opened = (proxy, count) =>
  eventually(() => proxy.matching(WATCH).filter(({ code }) => code === 200).length >= count);

describe('a shared informer', () => {
  it.concurrent(
    'misses nothing amid a long run of changes that concern nobody',
    scene(async (s) => {
      const at = { namespace: s.namespace, name: 'a' };
      const one = observer(s.namespace, named(ConfigMaps.select('data[x]'), 'a'));
      await s.run([one.controller]);
      await make(s, 'a');
      let last;
      for (let i = 1; i < 240; i++) {
        last = await s.client.patch(ConfigMaps, at, { data: { [i === 120 ? 'x' : 'y']: `${i}` } });
      }
      await eventually(
        () => one.cache.get(at)?.metadata.resourceVersion === last.metadata.resourceVersion,
      );
      expect(one.heard).toEqual(['add a', 'update a']);
    }),
  );

  it.concurrent(
    'holds the union of the selected fields, and wakes only those whose fields changed',
    scene(async (s) => {
      const at = { namespace: s.namespace, name: 'a' };
      const ofX = observer(s.namespace, ConfigMaps.select('data[x]'), 'x');
      const ofLabels = observer(s.namespace, ConfigMaps.select('metadata.labels'), 'labels');
      await s.run([ofX.controller, ofLabels.controller]);
      await make(s, 'a', { x: '1', y: '1' });
      const { metadata } = await s.client.patch(ConfigMaps, at, { data: { y: '2' } });
      await eventually(
        () => ofX.cache.get(at)?.metadata.resourceVersion === metadata.resourceVersion,
      );
      expect(ofX.cache.get(at)).toEqual({
        data: { x: '1' },
        metadata: { ...at, uid: metadata.uid, resourceVersion: metadata.resourceVersion },
      });
      await s.client.patch(ConfigMaps, at, { data: { x: '2' } });
      await s.client.delete(ConfigMaps, at);
      await eventually(() => ofLabels.heard.length === 2);
      expect(ofX.heard).toEqual(['add a', 'update a', 'delete a']);
      expect(ofLabels.heard).toEqual(['add a', 'delete a']);
      expect(s.proxy.matching(WATCH)).toHaveLength(1);
    }),
  );

  it.concurrent(
    'serves a later watch of metadata, and starts and stops others as they are wanted',
    scene(async (s) => {
      const seen = observer(s.namespace);
      await s.run([seen.controller]);
      const stop = new AbortController();
      await seen.term.watch(ConfigMaps.select(), stop.signal).synced;
      await seen.term.watch(Secrets.select(), stop.signal).synced;
      const [secrets] = await eventually(
        () =>
          s.proxy.matching({ verb: 'watch', resource: 'secrets' }).length > 0 &&
          s.proxy.matching({ verb: 'watch', resource: 'secrets' }),
      );
      expect(secrets.headers.accept).toContain('as=PartialObjectMetadata');
      stop.abort();
      await eventually(() => !secrets.open);
      expect(s.proxy.matching(WATCH)).toMatchObject([{ open: true }]);
      expect(s.proxy.matching({ verb: 'list', resource: 'secrets' })).toHaveLength(1);
    }),
  );

  it.concurrent(
    'watches on from its last version after a cut, without a list',
    scene(async (s) => {
      const seen = observer(s.namespace);
      await s.run([seen.controller]);
      await opened(s.proxy, 1);
      const lists = s.proxy.matching(LIST).length;
      s.proxy.inject(WATCH, { type: 'cut', times: 1 });
      await make(s, 'a');
      await eventually(() => seen.heard.length === 1);
      await opened(s.proxy, 2);
      expect(s.proxy.matching(LIST)).toHaveLength(lists);
    }),
  );

  it.concurrent(
    'makes a delete and an add of an object that was made again during a gap',
    scene(async (s) => {
      const seen = observer(s.namespace);
      for (const name of ['again', 'changed', 'gone', 'same']) await make(s, name);
      await s.run([seen.controller]);
      await opened(s.proxy, 1);
      s.proxy.inject(WATCH, { type: 'hold', times: 1 });
      seen.heard.length = 0;
      for (const name of ['again', 'gone'])
        await s.client.delete(ConfigMaps, { namespace: s.namespace, name });
      await make(s, 'again');
      await s.client.patch(
        ConfigMaps,
        { namespace: s.namespace, name: 'changed' },
        { data: { a: 'b' } },
      );
      await seen.cache.refresh();
      expect(seen.heard).toEqual(['delete gone', 'delete again', 'add again', 'update changed']);
    }),
  );

  for (const [what, fault] of Object.entries({
    'a 410 event': { type: 'expire' },
    'an event that cannot be decoded': { type: 'truncate' },
  })) {
    it.concurrent(
      `lists again after ${what}, and skips nothing`,
      scene(async (s) => {
        const seen = observer(s.namespace);
        await s.run([seen.controller]);
        await opened(s.proxy, 1);
        const lists = s.proxy.matching(LIST).length;
        s.proxy.inject(WATCH, { ...fault, times: 1 });
        await make(s, 'a');
        await eventually(() => seen.heard.length === 1 && s.proxy.matching(LIST).length > lists);
        expect(s.proxy.matching(LIST).every(({ query }) => !query.has('resourceVersion'))).toBe(
          true,
        );
      }),
    );
  }

  it.concurrent(
    'reads objects of a megabyte of multi-byte text, wherever frames are split',
    scene(async (s) => {
      const text = 'ü€😀"\\\n}'.repeat(75_000);
      const seen = observer(s.namespace, Secrets);
      const big = (name) =>
        s.client.create(Secrets, {
          metadata: { namespace: s.namespace, name, annotations: { a: text.slice(0, 80_000) } },
          stringData: { a: text },
        });
      await big('listed');
      s.proxy.inject({ resource: 'secrets' }, { type: 'split', bytes: 4099 });
      await s.run([seen.controller]);
      await big('watched');
      await eventually(() => seen.heard.length === 2);
      for (const { data, metadata } of seen.cache.list(s.namespace)) {
        expect(Buffer.from(data.a, 'base64').toString() === text).toBe(true);
        expect(metadata.annotations.a === text.slice(0, 80_000)).toBe(true);
      }
    }),
  );

  it.concurrent(
    'starts no controller on a list that was cut short or refused, and names the kind',
    scene(async (s) => {
      await make(s, 'a');
      const seen = observer(s.namespace);
      s.proxy.inject(LIST, { type: 'truncate', times: 1 });
      const allow = s.proxy.inject(
        (request) => request.verb === 'list' && s.proxy.matching(LIST).length > 1,
        { type: 'refuse', code: 403 },
      );
      const { manager, logs } = s.launch([seen.controller]);
      await eventually(() => allow.hits >= 2);
      expect(seen.cache).toBeUndefined();
      expect(manager.status()).toMatchObject({
        isWarm: false,
        problems: [{ source: 'configmaps', restartHelps: false }],
      });
      expect(logs.filter(({ level }) => level === 'warn')).toHaveLength(1);
      allow();
      await manager.started;
      expect(seen.heard).toEqual(['add a']);
      await eventually(() => manager.status().problems.length === 0);
    }),
  );

  it.concurrent(
    'moves to a new connection after GOAWAY',
    scene(async (s) => {
      const seen = observer(s.namespace);
      await s.run([seen.controller]);
      await opened(s.proxy, 1);
      s.proxy.inject(WATCH, { type: 'goaway', times: 1 });
      await make(s, 'a');
      await eventually(() => seen.heard.length === 1);
      await seen.cache.refresh();
      expect(s.proxy.matching(LIST).at(-1).connection).toBe(2);
    }),
  );

  it.concurrent(
    'notices a connection that has gone silent',
    scene(async (s) => {
      const seen = observer(s.namespace);
      await s.run([seen.controller]);
      await opened(s.proxy, 1);
      s.proxy.inject(WATCH, { type: 'silence', times: 1 });
      await make(s, 'a');
      await consistently(() => seen.heard.length === 0);
      await eventually(() => seen.heard.length === 1, { timeoutMs: 44_000 });
    }),
  );

  it(
    'lists in pages, and starts over when a continue token has expired',
    scene(async (s) => {
      await inParallel(Array(520).keys(), (i) => make(s, `m${i}`));
      const seen = observer(s.namespace);
      const expiry = s.proxy.inject(({ query }) => query.has('continue'), {
        type: 'expire',
        times: 1,
      });
      await s.run([seen.controller]);
      expect(expiry.hits).toBe(1);
      expect(s.proxy.matching(LIST).map(({ query }) => query.has('continue'))).toEqual([
        false,
        true,
        false,
        true,
      ]);
      expect(new Set(seen.heard).size).toBe(520);
      expect(seen.heard).toHaveLength(520);
    }),
  );
});
