import { allowNamed, ConfigMaps, deepEqual, defineController, named, narrowed } from '@kcm/core';
import { BootstrapTokens } from '@kcm/token-secrets';
import { signingTokenIn } from './signing-tokens.js';

const CLUSTER_INFO = 'cluster-info';
const SIGNATURE_PREFIX = 'jws-kubeconfig-';

const ClusterInfo = narrowed(named(ConfigMaps, CLUSTER_INFO), { namespace: 'kube-public' });

/** Signs the kubeconfig in `cluster-info` with each bootstrap token, so that a joining node can trust it. */
export const bootstrapSignerController = defineController({
  name: 'bootstrap-signer-controller',
  aliases: ['bootstrapsigner'],
  serviceAccount: 'bootstrap-signer',
  queueName: 'bootstrap_signer_queue',
  eventSource: false,
  isOffByDefault: true,
  for: ClusterInfo,
  watches: { tokens: BootstrapTokens },
  triggers: () => ({ tokens: {} }),
  permissions: [allowNamed(ClusterInfo, [CLUSTER_INFO], 'update')],

  async reconcile(clusterInfo, { caches, api, now, explain, requeueAfter, isDryRun }) {
    const { data: present = {} } = clusterInfo;
    const { kubeconfig } = present;
    if (kubeconfig === undefined) {
      explain('Waiting for it to have a kubeconfig to sign.');
      return;
    }
    const data = Object.fromEntries(
      Object.entries(present).filter(([key]) => !key.startsWith(SIGNATURE_PREFIX)),
    );
    for (const secret of caches.tokens.list()) {
      const token = signingTokenIn(secret, now);
      if (typeof token === 'string') {
        explain(`The Secret ${secret.metadata.name} does not sign it, since ${token}.`);
        continue;
      }
      const { isSignature, sign } = await import('./signature.js');
      const key = SIGNATURE_PREFIX + token.id;
      const signature = present[key] ?? '';
      if (await isSignature(signature, kubeconfig, token)) data[key] = signature;
      else data[key] = isDryRun ? 'a dry run signs nothing' : await sign(kubeconfig, token);
      if (token.expiresAt !== Infinity) requeueAfter(token.expiresAt - now);
    }
    if (deepEqual(data, present)) return;
    explain('Its signatures are brought into line with the bootstrap tokens.');
    await api.update(ConfigMaps, { ...clusterInfo, data });
  },
});
