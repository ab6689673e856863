import { expect, it } from '@jest/globals';
import { matchedKinds } from './matched-kinds.js';

it('takes the first ten kinds, rule by rule and then by name, each once', () => {
  const plurals = [...'lkjihgfedcba'];
  const served = plurals.map((plural) => ({ group: 'g', version: 'v1', plural }));
  const rule = (resources) => ({ apiGroups: ['g'], apiVersions: ['v1'], resources });
  const spec = { matchConstraints: { resourceRules: [rule(['l', 'a']), rule(plurals)] } };
  expect(matchedKinds(spec, served).map(({ plural }) => plural)).toEqual([...'albcdefghi']);
});
