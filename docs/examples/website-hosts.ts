import { allow, defineCustomController, indexed, keyOf, on, subresource } from '@kcm/core';
import { Websites, type Website } from './website.js';

const byHost = (site: Website) => [site.spec.host];
const seniority = ({ metadata }: Website) =>
  `${metadata.creationTimestamp ?? ''} ${keyOf(metadata)}`;

/** Gives each host to the oldest Website that asks for it, in whichever namespace. */
export const hostController = defineCustomController({
  name: 'website-hosts',
  fieldManager: 'website-hosts',
  watches: { sites: indexed(Websites, byHost) },
  permissions: [allow(subresource(Websites, 'status'), 'patch')],

  start({ caches: { sites }, queue }) {
    queue({
      name: 'hosts',
      triggers: [on(sites, { keys: byHost })],
      async reconcile(host, { api }) {
        const [oldest, ...others] = sites
          .by(byHost, host)
          .sort((a, b) => (seniority(a) < seniority(b) ? -1 : 1));
        // The others go first, so that two never have the host at once.
        for (const site of others) await api.applyStatus(Websites, site, { hasHost: false });
        if (oldest) await api.applyStatus(Websites, oldest, { hasHost: true });
      },
    });
  },
});
