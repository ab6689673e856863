import { allow, ConfigMaps, defineController, isTerminating, option } from '@kcm/core';

const SEEN = 'kcm-ts/scaffolded-thing';
const Watched = ConfigMaps.select(`metadata.annotations[${SEEN}]`);

/** Answers a ConfigMap's annotation. Replace this with the controller's real work. */
export const scaffoldedThingController = defineController({
  name: 'scaffolded-thing-controller',
  for: Watched,
  options: {
    workers: option.integer('concurrent-scaffolded-thing-syncs', 5, 'Reconciles at once.', {
      min: 1,
    }),
  },
  permissions: [allow(ConfigMaps, 'patch')],

  async reconcile(object, { api, explain }) {
    if (isTerminating(object) || object.metadata.annotations?.[SEEN] !== 'asked') return;
    explain('It has asked, so it is answered.');
    await api.patch(Watched, object, { metadata: { annotations: { [SEEN]: 'answered' } } });
  },
});
