import { allow, defineController, Deployments, owned, subresource } from '@kcm/core';
import { conditions, defineCustomResource, withRules, z } from '@kcm/core/schema';

export const Websites = defineCustomResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Website',
  plural: 'websites',
  spec: withRules(
    z.object({
      image: z.string().describe('The image that serves the site.'),
      replicas: z.int32().min(0).default(1),
      tier: z.enum(['free', 'paid']).default('free'),
    }),
    { rule: "self.tier == 'paid' || self.replicas <= 5", message: 'a free site has at most 5' },
  ),
  status: z.object({ replicas: z.int32().optional(), conditions: conditions().optional() }),
  scale: { spec: 'spec.replicas', status: 'status.replicas' },
  columns: { Image: 'spec.image', Ready: 'status.conditions[type=Ready].status' },
});

export const websiteController = defineController({
  name: 'website',
  fieldManager: 'website',
  for: Websites,
  related: { deployments: owned(Deployments) },
  permissions: [
    allow(Deployments, 'create', 'patch'),
    allow(subresource(Websites, 'status'), 'patch'),
  ],
  async reconcile(site, { api }) {
    const { name } = site.metadata;
    const { image, replicas } = site.spec;
    const labels = { site: name };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    const { status } = await api.apply(Deployments, { metadata: { name }, spec }, { owner: site });
    await api.applyStatus(Websites, site, { replicas: status?.replicas ?? 0 });
  },
});
