import { ConfigMaps, Secrets } from '@kcm/core';
import { namespace, POLICIES, type Activity, type Policy, type User } from './user.js';

const KEPT = 3;

/** Makes Secrets that each own a ConfigMap, and deletes them with each policy. */
export function families(user: User): Activity {
  async function add(): Promise<void> {
    const metadata = { namespace, name: user.name('family'), labels: { app: 'family' } };
    const { name, uid } = (await user.create(Secrets, { metadata })).metadata;
    const owner = { apiVersion: 'v1', kind: 'Secret', name, uid, blockOwnerDeletion: true };
    await user.create(ConfigMaps, { metadata: { ...metadata, ownerReferences: [owner] } });
  }

  async function retire(policy: Policy): Promise<void> {
    const dependents = await user.list(ConfigMaps, 'family');
    for (const one of dependents) {
      if (!one.metadata.ownerReferences?.length) await user.delete(ConfigMaps, one);
    }
    // The newest go, since a lagging cache may not have heard of their dependents.
    for (const owner of (await user.list(Secrets, 'family')).slice(KEPT)) {
      // A dependent that is still being made would come after the orphaning.
      const isWhole = dependents.some(({ metadata }) => metadata.name === owner.metadata.name);
      await user.delete(Secrets, owner, isWhole ? policy : 'Background');
    }
  }

  return {
    steps: [add, () => retire(user.setting.random.pick(POLICIES))],
    races: [{ resource: 'secrets', step: add }],
  };
}
