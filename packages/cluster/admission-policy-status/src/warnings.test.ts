import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { typeOfKind } from './schema-types.js';
import { DYN } from './types.js';
import { warningsFor } from './warnings.js';

const KIND = { group: 'example.com', version: 'v1', kind: 'Widget' };

function typed(properties) {
  const root = { type: 'object', properties, 'x-kubernetes-group-version-kind': [KIND] };
  return typeOfKind({ components: { schemas: { root } } }, KIND);
}

const warnings = (type, expression, variables = []) =>
  warningsFor({ validations: [{ expression }], variables }, [{ name: 'Widget', type }]).map(
    ({ warning }) => warning,
  );

const widget = typed({
  size: { type: 'integer' },
  parent: { allOf: [{ $ref: '#/components/schemas/root' }] },
});

it.each([
  ['true &&\n  object.sise > 1', "line 2, column 10: undefined field 'sise'"],
  ['object.parent.parent.size.a == 1', "line 1, column 27: int has no field 'a'"],
  ['object.constructor == 1', "line 1, column 8: undefined field 'constructor'"],
  [
    'object.size in {"a": [1]}',
    "line 1, column 1: found no matching overload for 'in' applied to (int, map(string, list(int)))",
  ],
])('says what is wrong with %j, and where', (expression, fault) => {
  expect(warnings(widget, expression)).toEqual([`Widget: ${fault}`]);
});

it.each([
  ['a function that it does not know', 'object.size.newFunction(1).anything == 1'],
  ['a macro that it does not know', '[object].newMacro(x, x.anything)'],
  ['syntax that it does not know', 'object.`a-b` == 1'],
  ['more terms than the stack holds', Array(30_000).fill('true').join('||')],
])('says nothing of %s', (_, expression) => {
  expect(warnings(widget, expression)).toEqual([]);
});

it('copes with variables that each nest the last twice', () => {
  const variables = Array.from({ length: 200 }, (_, i) => ({
    name: `v${i + 1}`,
    expression: `{[variables.v${i}]: [variables.v${i}]}`,
  }));
  expect(warnings(widget, 'variables.v200 == object.size', variables)).toHaveLength(1);
});

it('never warns of a use of something whose type is unknown', () => {
  const step = fc.constantFrom('.a', '.?a.value()', '[0]', "['a']", '.map(x, x.a)[0]', '.min()');
  const value = fc.array(step).map((steps) => `object${steps.join('')}`);
  const operator = fc.constantFrom('==', '<', 'in', '+', '-', '*', '%', '&&');
  fc.assert(
    fc.property(value, operator, value, (left, op, right) => {
      expect(warnings(DYN, `${left} ${op} ${right}`)).toEqual([]);
    }),
    { seed: 1 },
  );
});
