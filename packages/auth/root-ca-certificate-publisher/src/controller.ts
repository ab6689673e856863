import {
  allow,
  ConfigMaps,
  defineController,
  isTerminating,
  keyOf,
  named,
  Namespaces,
  referenced,
  type KubeObject,
} from '@kcm/core';
import { checkRootCaFile, measuring, readRootCa, rootCaFile } from '@kcm/root-ca';
import { CONFIG_MAP, corrected, newConfigMap } from './config-map.js';
import { followBundle } from './reload.js';

/** Keeps the cluster's CA bundle in the ConfigMap `kube-root-ca.crt` of every namespace. */
export const rootCaCertificatePublisher = defineController({
  name: 'root-ca-certificate-publisher-controller',
  aliases: ['root-ca-cert-publisher'],
  serviceAccount: 'root-ca-cert-publisher',
  queueName: 'root_ca_cert_publisher',
  eventSource: false,
  for: Namespaces.select(),
  related: {
    published: referenced(named(ConfigMaps, CONFIG_MAP), ({ metadata }: KubeObject) => [
      keyOf({ namespace: metadata.name, name: CONFIG_MAP }),
    ]),
  },
  options: { rootCaFile },
  permissions: [allow(ConfigMaps, 'create', 'update')],
  validate: checkRootCaFile,

  async setup(term, queue) {
    const { options, caches, metrics, logger } = term;
    const bundle = await readRootCa(term);
    if (!bundle)
      logger.warn({}, 'There is no certificate authority to publish: set --root-ca-file');
    const state = { bundle, measure: measuring(metrics, 'root_ca_cert_publisher') };
    if (options.rootCaFile && bundle) {
      followBundle(term, options.rootCaFile, bundle, (replacement) => {
        state.bundle = replacement;
        for (const { metadata } of caches.primary.list()) queue.add(metadata.name, true);
      });
    }
    return state;
  },

  reconcile: (namespace, { related, state: { bundle, measure }, api, explain }) =>
    measure(async () => {
      const [published] = related.published;
      const correction = published && corrected(published, bundle);
      if (correction) {
        explain(`Its ConfigMap ${CONFIG_MAP} is not as published, so it is put right.`);
        await api.update(ConfigMaps, correction);
      } else if (!published && !isTerminating(namespace)) {
        explain(`It has no ConfigMap named ${CONFIG_MAP}, so one is made.`);
        await api.create(ConfigMaps, newConfigMap(namespace.metadata.name, bundle));
      }
    }),
});
