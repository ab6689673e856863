import { expect } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import {
  CONTROLLER,
  createPolicy,
  defineKind,
  rule,
} from '../../parity/admission-policy.fixture.js';
import { page } from '../page.js';

// The other rows are the `onlyGo` cases of the parity tests.
const { rowAlone } = page('admission-policy-status', { controllers: [CONTROLLER] });

rowAlone('A schema with additionalProperties: true', async ({ cluster, start }) => {
  await defineKind(cluster, 'Gadget', { open: { type: 'object', additionalProperties: true } });
  const go = await start();
  await createPolicy(cluster, 'open', {
    rules: [rule('example.com', 'gadgets')],
    validations: [{ expression: 'object.spec.open.a.b == 1' }],
  });
  await eventually(() => expect(go.output()).toContain('panic: '));
  expect(await go.exited).not.toBe(0);
});
