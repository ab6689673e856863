import { createHash } from 'node:crypto';
import {
  allow,
  allowNamed,
  ClusterTrustBundles,
  defineCustomController,
  narrowed,
  on,
  option,
  Signers,
  type ClusterTrustBundle,
  type Pass,
} from '@kcm/core';
import { checkRootCaFile, measuring, readRootCa, rootCaFile } from '@kcm/root-ca';

const SIGNER = 'kubernetes.io/kube-apiserver-serving';

/** Keeps exactly one ClusterTrustBundle of the authority by which clients know the apiserver. */
export const clusterTrustBundlePublisher = defineCustomController({
  name: 'kube-apiserver-serving-clustertrustbundle-publisher-controller',
  serviceAccount: 'kube-apiserver-serving-clustertrustbundle-publisher',
  eventSource: false,
  watches: {
    bundles: narrowed(ClusterTrustBundles, { fieldSelector: `spec.signerName=${SIGNER}` }),
  },
  options: {
    isOn: option.gate('ClusterTrustBundle', false, "Publishes the apiserver's authority."),
    rootCaFile,
  },
  permissions: [
    allow(ClusterTrustBundles, 'create', 'update', 'delete'),
    allowNamed(Signers, [SIGNER], 'attest'),
  ],
  enabled: ({ isOn }) => isOn,
  validate: checkRootCaFile,

  async start(term) {
    const { bundles } = term.caches;
    const trustBundle = await readRootCa(term);
    if (!trustBundle) {
      term.logger.warn({}, 'There is no certificate authority to publish: set --root-ca-file');
      return;
    }
    const name = nameOf(trustBundle);
    const measure = measuring(term.metrics, 'clustertrustbundle_publisher');
    const queue = term.queue({
      name: 'ca_cert_publisher_cluster_trust_bundles',
      for: ClusterTrustBundles,
      isGone: () => false,
      triggers: [on(bundles, { keys: () => [name] })],
      reconcile: (_, pass) => measure(() => publish(name, trustBundle, bundles.list(), pass)),
    });
    queue.add(name);
  },
});

/** The name follows the content, so that a new authority is a new object. */
function nameOf(trustBundle: string): string {
  const digest = createHash('sha256').update(trustBundle).digest('hex');
  return `${SIGNER.replace('/', ':')}:${digest.slice(0, 24)}`;
}

async function publish(
  name: string,
  trustBundle: string,
  present: readonly ClusterTrustBundle[],
  { api, explain }: Pass,
): Promise<void> {
  const spec = { signerName: SIGNER, trustBundle };
  const published = present.find(({ metadata }) => metadata.name === name);
  if (!published) {
    explain('It is missing, so it is made.');
    await api.create(ClusterTrustBundles, { metadata: { name }, spec });
  } else if (published.spec.trustBundle !== trustBundle) {
    explain('It is not as published, so it is put right.');
    await api.update(ClusterTrustBundles, { ...published, spec });
  }
  // Only now, so that clients are never left without a bundle.
  for (const other of present.filter((bundle) => bundle !== published)) {
    explain(`It replaces ${other.metadata.name}.`);
    await api.delete(ClusterTrustBundles, other);
  }
}
