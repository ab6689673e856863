import { expect, it } from '@jest/globals';
import { createLogger, Manager, systemClock, ValidatingAdmissionPolicies } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { admissionPolicyStatusController } from './controller.js';

it('waits a while for a schema that cannot be read, and then checks the other kinds', async () => {
  await using cluster = await startCluster();
  const proxy = await cluster.proxy({ kubeconfig: cluster.kubeconfig });
  proxy.inject(({ path }) => path.includes('/openapi/v3/apis/batch'), {
    type: 'refuse',
    code: 503,
  });
  const at = { name: 'policy' };
  const rule = { apiVersions: ['v1'], operations: ['CREATE'] };
  await cluster.client.create(ValidatingAdmissionPolicies, {
    metadata: at,
    spec: {
      matchConstraints: {
        resourceRules: [
          { ...rule, apiGroups: ['apps', 'batch'], resources: ['deployments', 'jobs'] },
        ],
      },
      validations: [{ expression: 'object.spec.replicas > 1' }, { expression: 'object.a > 1' }],
    },
  });

  let nowMs = 0;
  const logs = [];
  const stop = new AbortController();
  const manager = new Manager([admissionPolicyStatusController], {
    kubeconfig: proxy.kubeconfig,
    clock: { ...systemClock, monotonic: () => nowMs },
    logger: createLogger({ format: 'json', write: (line) => logs.push(JSON.parse(line)) }),
    signal: stop.signal,
  });
  const running = manager.run();
  try {
    await eventually(() =>
      expect(manager.explain(ValidatingAdmissionPolicies, at)).toMatchObject([
        { notes: [expect.stringContaining('batch/v1 Job')], writeCount: 0 },
      ]),
    );
    nowMs = 60_000;
    await cluster.eventually(ValidatingAdmissionPolicies, at, ({ status }) => {
      expect(status.typeChecking.expressionWarnings).toMatchObject([
        { fieldRef: 'spec.validations[1].expression' },
      ]);
    });
    expect(logs.filter(({ level }) => level === 'warn')).toMatchObject([{ key: at.name }]);
  } finally {
    stop.abort();
    await running;
  }
});
