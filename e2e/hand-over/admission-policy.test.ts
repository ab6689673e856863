import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { ValidatingAdmissionPolicies } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import {
  checked,
  CONTROLLER,
  createPolicy,
  fieldRefsOf,
  rule,
} from '../parity/admission-policy.fixture.js';

let cluster, manager;

beforeAll(async () => (cluster = await startCluster()));
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

const FAULTY = [{ expression: 'object.replicas > 1' }];
const SOUND = [{ expression: 'object.spec.replicas > 1' }];

it("keeps the other program's warnings, and withdraws them from a policy that was mended", async () => {
  const settled = [];
  let toMend;
  for (const [turn, implementation] of (['go', 'ours', 'go'] as const).entries()) {
    const names = [`kept-${turn}`, `mended-${turn}`];
    for (const name of names) {
      await createPolicy(cluster, name, {
        rules: [rule('apps', 'deployments')],
        validations: FAULTY,
      });
    }
    if (toMend) {
      const spec = { validations: SOUND };
      await cluster.client.patch(ValidatingAdmissionPolicies, { name: toMend }, { spec });
    }
    manager = startManager(cluster, { implementation, controllers: [CONTROLLER] });
    if (toMend) expect(fieldRefsOf(await checked(cluster, toMend))).toEqual([]);
    const [kept, next] = await Promise.all(names.map((name) => checked(cluster, name)));
    expect(fieldRefsOf(next)).toEqual(['spec.validations[0].expression']);
    await manager.stop();
    for (const policy of settled)
      expect(await checked(cluster, policy.metadata.name)).toEqual(policy);
    settled.push(kept);
    toMend = next.metadata.name;
  }
});
