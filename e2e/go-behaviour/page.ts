import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Events } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { launch, launchServing, loginIn } from '../app/program.fixture.js';

const ROW_TIMEOUT_MS = 20 * 60_000;
/** The caches of its HTTPS server fill before any controller has started. */
const SYNCED = /Caches are synced" controller="(?!client-ca|RequestHeader)/;
let cluster;

/** Starts the cluster that the pages of one `*.check.ts` share. They all run at once. */
export function shareCluster(options = {}) {
  beforeAll(async () => {
    cluster = await startCluster(options);
  });
  afterAll(() => cluster?.stop());
}

/** Starts Go's manager behind a fault proxy of its own, and waits for it to log `ready`. */
async function startGo({ serves, prepare, ready = SYNCED, flags = [], ...options }) {
  const proxy = await cluster.proxy();
  const moreFlags = (await prepare?.(cluster, proxy)) ?? [];
  const go = await (serves ? launchServing : launch)(cluster, {
    implementation: 'go',
    kubeconfig: proxy.kubeconfig,
    flags: [...flags, ...moreFlags],
    ...options,
  });
  await eventually(() => ready.test(go.output()), { explain: go.output, timeoutMs: 120_000 });
  const get = (path) => go.get(path, loginIn(cluster.kubeconfig));
  return { ...go, proxy, get, metrics: async () => (await get('/metrics')).body };
}

/**
 * The cases for one page of the manual. Neighbouring `row`s run at once, and share one Go. A
 * `rowAlone` has the page's controllers to itself, and starts Go when and as often as it needs.
 */
export function page(title, defaults) {
  let earlier = [];
  let group;

  function take(isAlone, body) {
    if (isAlone || !group) group = { after: Promise.allSettled(earlier), started: [], users: 0 };
    const own = group;
    if (isAlone) group = undefined;
    own.users++;
    const start = async (options) => {
      const go = await startGo({ ...defaults, ...options });
      own.started.push(go);
      return go;
    };
    const done = own.after.then(async () => {
      try {
        const go = isAlone ? undefined : await (own.shared ??= start());
        await body({ cluster, namespace: await cluster.namespace(), go, start });
      } finally {
        if (--own.users === 0) await Promise.all(own.started.map((go) => go.stop('SIGKILL')));
      }
    });
    earlier = [...earlier, done];
    return done;
  }

  const declare = (isAlone) => (name, body) =>
    it.concurrent(`${title}: ${name}`, () => take(isAlone, body), ROW_TIMEOUT_MS);
  return { row: declare(false), rowAlone: declare(true) };
}

export const becomes = (read, expected, options?) =>
  eventually(async () => expect(await read()).toEqual(expected), options);

/** Go's quickest retries and delays are of a second or so, which this outlasts on a busy machine. */
export const stays = (read, expected, forMs = 6000) =>
  consistently(async () => expect(await read()).toEqual(expected), { forMs });

export async function settlesAt(read, expected) {
  await becomes(read, expected);
  await stays(read, expected);
}

/** Changes an object in a way that means nothing, so that Go looks at it again. */
export const touch = (resource, at) =>
  cluster.client.patch(resource, at, { metadata: { annotations: { touch: crypto.randomUUID() } } });

/** How many times controllers have posted each reason in a namespace. */
export async function eventCounts(namespace) {
  const counts = {};
  // The apiserver's repair loop may warn of any new Service whose address it has yet to see.
  const fieldSelector = 'reportingComponent!=ipallocator-repair-controller';
  const { items } = await cluster.client.list(Events, { namespace, fieldSelector });
  for (const { reason, count = 1 } of items) {
    counts[reason] = (counts[reason] ?? 0) + count;
  }
  return counts;
}
