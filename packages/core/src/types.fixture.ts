// What must compile and what must not. types.test.ts gives this file to the compiler, and nothing runs it.
/* eslint-disable @typescript-eslint/no-unused-vars, @typescript-eslint/no-unused-expressions */
import {
  ConfigMaps,
  defineController,
  defineResource,
  Deployments,
  indexed,
  keyOf,
  owned,
  Pods,
  RawJson,
  referenced,
  Secrets,
  setCondition,
  type Api,
  type Client,
  type ConfigMap,
  type DeepReadonly,
  type KubeObject,
  type Model,
  type ObjectOf,
  type Resource,
  type View,
  type WholeObject,
} from './index.js';
import { conditions, defineCustomResource, preserved, z } from './schema/index.js';

const names = { group: 'example.com', version: 'v1', kind: 'Website', plural: 'websites' };
const spec = z.object({
  image: z.string(),
  replicas: z.int32().default(1),
  tier: z.enum(['free', 'paid']).optional(),
  hosts: z.array(z.string()).default([]),
  secretName: z.string().optional(),
  affinity: preserved<Model<'V1Affinity'>>().optional(),
});
const status = z.object({ replicas: z.int32().optional(), conditions: conditions().optional() });
const Websites = defineCustomResource({
  ...names,
  spec,
  status,
  scale: { spec: 'spec.replicas', status: 'status.replicas' },
  columns: { Ready: 'status.conditions[type=Ready].status', Tier: { path: 'spec.tier' } },
});
const Bare = defineCustomResource({ ...names, spec });
type Website = ObjectOf<typeof Websites>;

// @ts-expect-error -- a column names no field
defineCustomResource({ ...names, spec, columns: { A: 'spec.image', B: 'spec.imag' } });
// @ts-expect-error -- there is no status to scale by
defineCustomResource({ ...names, spec, scale: { spec: 'spec.replicas', status: 'status.n' } });

async function oneSchema(client: Client, api: Api, site: Website, bare: ObjectOf<typeof Bare>) {
  const replicas: number = site.spec.replicas;
  site.spec.affinity?.nodeAffinity;
  const metadata = { name: 'a' };
  const made: Website = await client.create(Websites, { metadata, spec: { image: 'i' } });
  await api.create(Websites, { metadata, spec: { image: 'i' } });
  // @ts-expect-error -- the image has no default
  await client.create(Websites, { metadata, spec: {} });
  // @ts-expect-error -- a misspelt field
  await client.create(Websites, { metadata, spec: { image: 'i', replica: 1 } });
  // @ts-expect-error -- a misspelt field of a built-in kind
  await api.create(ConfigMaps, { metadata, dat: {} });
  // @ts-expect-error -- it has no status
  bare.status;
  // @ts-expect-error -- cached objects are shared
  site.spec.image = 'other';
  // @ts-expect-error -- and so are their lists
  site.spec.hosts.push('a');
  const Images = Websites.select('spec.image');
  const part = await api.get(Images, metadata);
  // @ts-expect-error -- it is not selected
  part?.spec.replicas;

  const Typed = defineResource<DeepReadonly<{ spec: { n: number[] } }>>({
    ...names,
    namespaced: true,
  });
  // @ts-expect-error -- a type written by hand can be made as safe
  (await api.get(Typed, metadata))?.spec.n.pop();
}

async function applies(api: Api, site: Website) {
  const metadata = { name: 'a' };
  const template = { spec: { containers: [{ name: 'c', image: 'i' }] } };
  const made = await api.apply(Deployments, { metadata, spec: { template } }, { owner: site });
  made.status?.readyReplicas;
  const ready = setCondition(site.status?.conditions, { type: 'Ready', status: 'True' }, 0);
  await api.applyStatus(Websites, site, { conditions: ready });
  // @ts-expect-error -- a misspelt field
  await api.apply(Deployments, { metadata, spec: { replica: 1 } });
  // @ts-expect-error -- a wrong type
  await api.apply(Deployments, { metadata, spec: { replicas: '1' } });
  // @ts-expect-error -- a misspelt field of the status
  await api.applyStatus(Websites, site, { replica: 1 });
}

const Names = Secrets.select();
const Placed = indexed(Pods.select('spec.nodeName'));

async function projections(api: Api, whole: ObjectOf<typeof Pods>) {
  const view = Pods.select('spec.nodeName', 'status.conditions[type=Ready].status');
  const part = (await api.get(view, whole.metadata))!;
  [part.spec?.nodeName, part.metadata.uid, part.status?.conditions?.[0]?.status];
  await api.update(Pods, whole);
  const ofAnotherKind: ObjectOf<typeof Names> = part;
  // @ts-expect-error -- it is not selected
  part.spec?.hostname;
  // @ts-expect-error -- nor are the labels
  part.metadata.labels;
  // @ts-expect-error -- nor the rest of a condition
  part.status?.conditions?.[0]?.reason;
  // @ts-expect-error -- a misspelt path
  Pods.select('spec.nodename');
  // @ts-expect-error -- a PUT would erase the rest
  await api.update(Pods, part);
  // @ts-expect-error -- also through the view
  await api.update(view, part);
  // @ts-expect-error -- cached objects are shared
  whole.metadata.name = 'other';
}

async function patches(api: Api, client: Client, map: ConfigMap, pod: ObjectOf<typeof Placed>) {
  // @ts-expect-error -- a misspelt field
  await api.patch(ConfigMaps, map, { dat: {} });
  // @ts-expect-error -- beside a right one
  await api.patch(ConfigMaps, map, { data: {}, metadata: { label: {} } });
  // @ts-expect-error -- a wrong type
  await api.patch(ConfigMaps, map, { data: { a: 1 } });
  // @ts-expect-error -- through a projection
  await api.patch(Placed, pod, { spec: { containers: [{ nam: 'c' }] } });
  // @ts-expect-error -- in the status
  await api.patch(Placed, pod, { status: { phas: 'a' } }, { subresource: 'status' });
  // @ts-expect-error -- by a client
  await client.patch(Websites, map.metadata, { spec: { imag: 'i' } });
  const kept = { data: {}, dat: {} };
  // @ts-expect-error -- in a variable
  await api.patch(ConfigMaps, map, kept);

  const same: ConfigMap = await api.patch(ConfigMaps, map, { data: { a: null, b: 'b' } });
  await api.patch(ConfigMaps, map, { data: null, metadata: { managedFields: [{}] } });
  await api.patch(Placed, pod, {
    metadata: { labels: { a: 'b' } },
    status: { startTime: new Date() },
  });
  await api.patch(Placed, pod, { spec: { containers: [{ name: 'c', $patch: 'delete' }] } });
  await client.patch(Websites, map.metadata, { spec: { tier: 'paid', hosts: new RawJson('[]') } });
}

/** Patches as programs wrote them before they had a type. */
async function untypedPatches<T extends KubeObject, W extends WholeObject, C extends object>(
  [api, client]: [Api, Client],
  [view, object, resource, whole]: [View<T>, T, Resource<W>, W],
  [map, loose, anything, opaque, generic]: [ConfigMap, Record<string, unknown>, unknown, object, C],
) {
  const same: T = await api.patch(view, object, { metadata: { labels: { a: 'b' } }, spec: {} });
  await api.patch(resource, whole, { spec: { a: 1 } });
  await api.patch(ConfigMaps, map, loose);
  await api.patch(ConfigMaps, map, { data: loose, metadata: anything, binaryData: opaque });
  await api.patch<ConfigMap>(ConfigMaps, map, { data: {} });
  await api.patch<T>(view, object, { spec: { replicas: 1 } }, { subresource: 'scale' });
  await client.patch(view, map.metadata, generic);
  await client.patch(ConfigMaps, map.metadata, opaque);
  await client.patch(defineResource(ConfigMaps), map.metadata, { data: {} });
  await client.patch(ConfigMaps, map.metadata, [{ op: 'remove', path: '/data' }], { type: 'json' });
  await client.patch(Bare, map.metadata, { status: { selector: '' } }, { subresource: 'scale' });
}

const controller = defineController({
  name: 'website',
  for: Websites,
  workers: 2,
  related: {
    deployments: owned(Deployments),
    secrets: referenced(Websites, Secrets, (site) => site.spec.secretName),
    // @ts-expect-error -- the parent has its type
    misspelt: referenced(Websites, Secrets, (site) => site.spec.secret),
    byKey: referenced(Secrets, ({ metadata }: Website) => [keyOf(metadata)]),
  },
  reconcile(site, { related }) {
    related.secrets[0]?.data;
    // @ts-expect-error -- cached objects are shared
    site.spec.replicas++;
    // @ts-expect-error -- and so are related ones
    if (related.secrets[0]?.data) related.secrets[0].data.a = 'b';
  },
});
controller.with({ workers: 10 });
