import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { planFor } from './node-plan.js';
import { NodePlans } from './node-plans.js';
import { daemonSet, nodeState } from './objects.fixture.js';
import { countsOf } from './status.js';
import { stepsFor } from './steps.js';

it('takes any update to its end within its limit, in whatever order pods start and stop', () => {
  const property = fc.property(
    fc.constantFrom('maxUnavailable', 'maxSurge'),
    fc.integer({ min: 1, max: 8 }),
    fc.integer({ min: 1, max: 3 }),
    fc.infiniteStream(fc.nat()),
    (strategy, size, limit, choices) => {
      const set = daemonSet({ updateStrategy: { rollingUpdate: { [strategy]: limit } } });
      const nodes = Array.from({ length: size }, () => []);
      const plans = new NodePlans();
      const put = (node, words) => {
        nodes[node] = words;
        const state = nodeState(words, { strategy });
        plans.set(String(node), planFor(state), countsOf(state));
      };
      nodes.forEach((_, node) => put(node, ['old']));
      for (let turn = 0; turn < 4 * size; turn++) {
        const { creations, deletions } = stepsFor(set, plans);
        for (const { node, pod } of deletions)
          put(
            node,
            nodes[node].map((word) => (word === pod.metadata.name ? 'old:leaving' : word)),
          );
        for (const node of creations) put(node, [...nodes[node], 'new:unready']);

        const down = nodes.filter(
          (words) => !words.includes('old') && !words.includes('new'),
        ).length;
        const doubled = nodes.filter(
          (words) => words.filter((word) => word !== 'old:leaving').length > 1,
        ).length;
        expect(down).toBeLessThanOrEqual(strategy === 'maxSurge' ? 0 : limit);
        expect(doubled).toBeLessThanOrEqual(strategy === 'maxSurge' ? limit : 0);

        const changing = [...nodes.keys()].filter((node) => nodes[node].join().includes(':'));
        if (changing.length === 0) continue;
        const node = changing[choices.next().value % changing.length];
        put(
          node,
          nodes[node].filter((word) => word !== 'old:leaving').map((word) => word.split(':')[0]),
        );
      }
      expect(nodes.flat()).toEqual(nodes.map(() => 'new'));
      expect(plans.totals).toEqual({
        desired: size,
        scheduled: size,
        misscheduled: 0,
        ready: size,
        available: size,
        updated: size,
      });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
