import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { controllers } from '@kcm/controllers';
import { createLogger, Deployments, Namespaces, ResourceQuotas } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Random } from '../chaos/random.js';
import { SUBJECTS } from './extreme-objects.fixture.js';
import { anyOf, ofMetadata } from './extremes.fixture.js';
import { deploy } from './program.fixture.js';

const SEED = Number(process.env.KCM_SEED ?? 1);
/** Each extreme of a kind goes to one of this many objects. */
const OBJECTS_OF_A_KIND = 2;
const WRITES = ['create', 'update', 'patch', 'delete'];

const mistakes = new Set();
let cluster, manager;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, audit: true });
  const write = (line) => {
    if (line.includes(' threw')) mistakes.add(line.slice(0, 500));
  };
  const defaults = controllers.filter(({ isOffByDefault }) => !isOffByDefault);
  ({ manager } = await cluster.run(defaults.map(reportingMistakes), {
    logger: createLogger({ write }),
  }));
});
afterAll(() => cluster?.stop());

it(`lets an extreme but valid object cost only itself (KCM_SEED=${SEED})`, async () => {
  const [namespace, podless] = [await cluster.namespace(), await namespaceWithoutPods()];
  const { metadata } = await cluster.client.get(Namespaces, { name: 'default' });
  const owner = { apiVersion: 'v1', kind: 'Namespace', name: 'default', uid: metadata.uid };
  const created = await Promise.allSettled(
    SUBJECTS.flatMap((subject, index) =>
      manifestsOf(subject, anyOf(ofMetadata(owner)), new Random(SEED, `${index}`)).map((manifest) =>
        create(subject.resource, manifest, subject.isApart ? podless : namespace),
      ),
    ),
  );
  expect(created.flatMap(({ reason }) => reason?.message.slice(0, 400) ?? [])).toEqual([]);
  await cluster.client.create(ResourceQuotas, {
    metadata: { namespace, name: 'counts-them' },
    spec: { hard: { pods: '100', services: '100', 'requests.storage': '1e30' } },
  });
  await cluster.eventually(ResourceQuotas, { namespace, name: 'counts-them' }, ({ status }) =>
    expect(Object.keys(status.used).sort()).toEqual(['pods', 'requests.storage', 'services']),
  );
  await expectCalm(namespace, 'beside-them');

  for (const { value } of created) {
    const { resource, object } = value;
    await cluster.client.delete(resource, object.metadata, { propagationPolicy: 'Foreground' });
  }
  await expectCalm(namespace, 'after-them');
}, 400_000);

/** The same controller, but a reconcile that throws what only a mistake in it can is noted. */
function reportingMistakes(controller) {
  const reporting = (spec) => async (key, pass) => {
    try {
      return await spec.reconcile(key, pass);
    } catch (error) {
      if (['TypeError', 'RangeError', 'SyntaxError', 'URIError'].includes(error.name)) {
        mistakes.add(`${controller.name} on ${key}: ${error.stack.slice(0, 500)}`);
      }
      throw error;
    }
  };
  const start = (term) =>
    controller.start({
      ...term,
      queue: (spec) => term.queue({ ...spec, reconcile: reporting(spec) }),
    });
  return { ...controller, start };
}

async function namespaceWithoutPods() {
  const at = { namespace: await cluster.namespace(), name: 'no-pods' };
  await cluster.client.create(ResourceQuotas, { metadata: at, spec: { hard: { pods: '0' } } });
  await cluster.eventually(ResourceQuotas, at, ({ status }) => status?.used?.pods === '0');
  return at.namespace;
}

function manifestsOf({ resource, ordinary, extremes }, ofAnyKind, random) {
  const manifests = Array.from({ length: OBJECTS_OF_A_KIND }, (_, index) => {
    const name = `${resource.plural}-${index}`;
    const manifest = ordinary(name);
    return { ...manifest, metadata: { ...manifest.metadata, name } };
  });
  const dealt = random.deal(manifests);
  for (const extreme of [...extremes, ofAnyKind, ofAnyKind]) {
    extreme(dealt.next().value, random);
  }
  return manifests;
}

async function create(resource, { status, ...manifest }, namespace) {
  const metadata = { ...manifest.metadata, ...(resource.namespaced && { namespace }) };
  const answer = resource.select();
  const object = await cluster.client.create(resource, { ...manifest, metadata }, { answer });
  if (status) await cluster.client.patch(answer, metadata, { status }, { subresource: 'status' });
  return { resource, object };
}

async function expectCalm(namespace, neighbour) {
  await deploy(cluster, namespace, neighbour);
  const at = { namespace, name: neighbour };
  await cluster.eventually(Deployments, at, ({ status }) => status?.availableReplicas === 1);
  await eventually(async () => {
    const before = (await writes()).length;
    await consistently(async () => {
      expect((await writes()).slice(before)).toEqual([]);
    });
    expect(manager.status().isIdle).toBe(true);
  });
  expect([...mistakes]).toEqual([]);
  expect(manager.status()).toMatchObject({ role: 'leader', problems: [] });
}

/** What controllers have changed. Events, and refused tries that back off, go on for ever. */
async function writes() {
  return (await cluster.requests())
    .filter(({ user }) => user.startsWith('system:serviceaccount:kube-system:'))
    .filter(
      ({ verb, code, resource }) => WRITES.includes(verb) && code < 300 && resource !== 'events',
    )
    .map(({ user, verb, uri }) => `${user} ${verb} ${uri}`);
}
