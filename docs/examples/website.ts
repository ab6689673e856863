import {
  addFinalizer,
  allow,
  ConfigMaps,
  defineController,
  Deployments,
  isTerminating,
  option,
  owned,
  polled,
  referenced,
  removeFinalizer,
  Secrets,
  Services,
  setCondition,
  subresource,
  type Api,
  type ObjectOf,
} from '@kcm/core';
import { conditions, defineCustomResource, z } from '@kcm/core/schema';

export const Websites = defineCustomResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Website',
  plural: 'websites',
  spec: z.object({
    host: z.string().min(1),
    html: z.string(),
    replicas: z.int32().min(0).default(1),
    secretName: z.string().optional(),
  }),
  status: z.object({ conditions: conditions().optional(), hasHost: z.boolean().optional() }),
  rules: [{ rule: "self.metadata.name.matches('^[a-z][-a-z0-9]{0,62}$')" }],
  columns: { Host: 'spec.host', Ready: 'status.conditions[type=Ready].status' },
});
export type Website = ObjectOf<typeof Websites>;

const FINALIZER = 'example.com/directory';
const DIRECTORY = 'websites.example.com';

export const websiteController = defineController({
  name: 'website',
  for: Websites,
  related: {
    pages: owned(ConfigMaps),
    services: owned(Services),
    deployments: owned(Deployments),
    directories: referenced(Websites, ConfigMaps, () => DIRECTORY),
    secrets: polled(referenced(Websites, Secrets.select(), (site) => site.spec.secretName)),
  },
  options: { image: option.string('server-image', 'nginx:1.29', 'What serves the pages.') },
  permissions: [
    allow(ConfigMaps, 'get', 'create', 'patch'),
    allow(Services, 'create', 'patch'),
    allow(Deployments, 'create', 'patch'),
    allow(Websites, 'patch'),
    allow(subresource(Websites, 'status'), 'patch'),
  ],

  async reconcile(found, { api, related, options, events, now }) {
    const { namespace, name } = found.metadata;
    const at = { namespace, name: DIRECTORY };
    if (isTerminating(found)) {
      // There is no second chance once the finalizer has gone, so ask the server and not the cache.
      const live = await api.get(ConfigMaps, at);
      if (live?.data?.[name]) await api.patch(ConfigMaps, live, { data: { [name]: null } });
      await removeFinalizer(api, Websites, found, FINALIZER);
      return;
    }
    const site = await addFinalizer(api, Websites, found, FINALIZER);

    const [directory] = related.directories;
    const data = { [name]: site.spec.host };
    const isListed = directory?.data?.[name] === site.spec.host;
    if (!directory) await api.create(ConfigMaps, { metadata: at, data });
    else if (!isListed) await api.patch(ConfigMaps, directory, { data });

    const [secret] = related.secrets;
    if (site.spec.secretName && !secret) {
      events.warning(Websites, site, 'SecretMissing', `There is no Secret ${site.spec.secretName}`);
      return report(api, site, 'SecretMissing', now);
    }

    const { metadata, status } = await applyChildren(api, site, options.image, secret?.metadata);
    const isCurrent = status?.observedGeneration === metadata.generation;
    const counts = [status?.updatedReplicas, status?.availableReplicas];
    const isReady = isCurrent && counts.every((count = 0) => count === site.spec.replicas);
    return report(api, site, isReady ? 'Available' : 'RollingOut', now);
  },
});

type SecretVersion = { name: string; resourceVersion: string };

async function applyChildren(api: Api, site: Website, image: string, secret?: SecretVersion) {
  const { name } = site.metadata;
  const { html, replicas } = site.spec;
  const labels = { 'example.com/website': name };
  const metadata = { name, labels };
  const ours = { owner: site };

  await api.apply(ConfigMaps, { metadata, data: { 'index.html': html } }, ours);
  await api.apply(Services, { metadata, spec: { selector: labels, ports: [{ port: 80 }] } }, ours);

  const server = {
    name: 'server',
    image,
    volumeMounts: [{ name: 'pages', mountPath: '/usr/share/nginx/html' }],
    envFrom: secret && [{ secretRef: { name: secret.name } }],
  };
  const template = {
    // A pod reads its environment once, so a new version of the Secret needs new pods.
    metadata: { labels, annotations: secret && { 'example.com/secret': secret.resourceVersion } },
    spec: { containers: [server], volumes: [{ name: 'pages', configMap: { name } }] },
  };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return api.apply(Deployments, { metadata, spec }, ours);
}

async function report(api: Api, site: Website, reason: string, now: number) {
  const ready = {
    type: 'Ready',
    status: reason === 'Available' ? 'True' : 'False',
    reason,
    observedGeneration: site.metadata.generation,
  } as const;
  const conditions = setCondition(site.status?.conditions, ready, now);
  await api.applyStatus(Websites, site, { conditions });
}
