import { expect } from '@jest/globals';
import { ValidatingAdmissionPolicies } from '@kcm/core';
import { implementation, parity } from '../harness/parity.js';
import { CASES } from './admission-policy-cases.fixture.js';
import {
  checked,
  CONTROLLER,
  createPolicy,
  defineKind,
  fieldRefsOf,
  rule,
} from './admission-policy.fixture.js';

const { scenario, difference } = parity({
  controllers: [CONTROLLER],
  flags: ['--concurrent-validating-admission-policy-status-syncs=3'],
  prepare: (cluster) => defineKind(cluster, 'Widget'),
});

for (const [name, { sound = [], faulty = [], onlyGo = [], ...spec }] of Object.entries(CASES)) {
  scenario(`warns of the faulty expressions, and no others: ${name}`, async ({ cluster }) => {
    const expressions = [...sound, ...faulty, ...onlyGo];
    const validations = expressions.map((expression) => ({ expression }));
    await createPolicy(cluster, name, { ...spec, validations });
    const warned = fieldRefsOf(await checked(cluster, name));
    expect(
      expressions.filter((_, i) => warned.includes(`spec.validations[${i}].expression`)),
    ).toEqual(implementation === 'go' ? [...faulty, ...onlyGo] : faulty);
  });
}

scenario('checks messages too, and withdraws a warning once it is mended', async ({ cluster }) => {
  const at = { name: 'edited' };
  await createPolicy(cluster, at.name, {
    rules: [rule('apps', 'deployments')],
    matchConditions: [{ name: 'unchecked', expression: 'object.nothing == 1' }],
    auditAnnotations: [{ key: 'unchecked', valueExpression: 'string(object.nothing)' }],
    validations: [
      { expression: 'true', messageExpression: "'of ' + object.spec.replicas" },
      { expression: 'object.replicas > 1', messageExpression: "'of ' + object.metadata.name" },
    ],
  });
  expect((await checked(cluster, at.name)).status.typeChecking.expressionWarnings).toEqual([
    {
      fieldRef: 'spec.validations[0].messageExpression',
      warning: expect.stringMatching(/Deployment.*no matching overload.*\(string, int\)/),
    },
    {
      fieldRef: 'spec.validations[1].expression',
      warning: expect.stringMatching(/Deployment.*undefined field 'replicas'/),
    },
  ]);

  const spec = { validations: [{ expression: 'object.spec.replicas > 1' }] };
  await cluster.client.patch(ValidatingAdmissionPolicies, at, { spec });
  const mended = await checked(cluster, at.name);
  expect([mended.status.observedGeneration, fieldRefsOf(mended)]).toEqual([2, []]);
});

difference('checks a kind with additionalProperties: true', async ({ cluster }) => {
  await defineKind(cluster, 'Gadget', { open: { type: 'object', additionalProperties: true } });
  await createPolicy(cluster, 'open', {
    rules: [rule('example.com', 'gadgets')],
    validations: [{ expression: 'object.spec.open.a.b == 1' }, { expression: 'object.spe == 1' }],
  });
  expect(fieldRefsOf(await checked(cluster, 'open'))).toEqual(['spec.validations[1].expression']);
});
