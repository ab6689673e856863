import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { newRulesOf } from './aggregation.js';

const rule = (number) => ({ verbs: ['get'], resources: [String(number)] });

it('takes an empty list for one that is left out', () => {
  const role = { metadata: { name: 'all' }, aggregationRule: {}, rules: [rule(1)] };
  const source = { metadata: { name: 'one' }, rules: [{ ...rule(1), resourceNames: [] }, rule(1)] };
  expect(newRulesOf(role, (one) => (one === role ? [source] : []))).toBeUndefined();
});

it('settles on exactly the rules that have a source, from any start and with all roles acting at once', () => {
  const numbers = fc.uniqueArray(fc.nat(5), { maxLength: 3 });
  const drafts = fc.array(fc.record({ selects: fc.option(numbers), rules: numbers }), {
    minLength: 6,
    maxLength: 6,
  });
  const property = fc.property(drafts, (graph) => {
    let roles = graph.map(({ selects, rules }, name) => ({
      metadata: { name },
      aggregationRule: selects ?? undefined,
      rules: rules.map(rule),
    }));
    const sourcesOf = ({ metadata, aggregationRule = [] }) =>
      aggregationRule.filter((name) => name !== metadata.name).map((name) => roles[name]);
    const changeOf = (role) => role.aggregationRule && newRulesOf(role, sourcesOf);
    for (let round = 0; round < 30; round++) {
      roles = roles.map((role) => ({ ...role, rules: changeOf(role) ?? role.rules }));
    }
    expect(roles.filter(changeOf)).toEqual([]);

    const reachable = (name, path) =>
      path.includes(name)
        ? []
        : (graph[name].selects?.flatMap((next) => reachable(next, [...path, name])) ??
          graph[name].rules);
    for (const [name, { rules }] of roles.entries()) {
      const granted = rules.map(({ resources }) => Number(resources[0]));
      expect(new Set(granted)).toEqual(new Set(reachable(name, [])));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
