import {
  DaemonSets,
  inParallel,
  Jobs,
  PodDisruptionBudgets,
  ResourceQuotas,
  type Model,
} from '@kcm/core';
import { BEHAVIOUR_ANNOTATION } from '@kcm/envtest';
import { flipReadiness, podsOf } from './exercises.js';
import { secondsFor } from './results.js';
import { PATIENCE, Stage } from './stage.js';
import { counted, type Suite } from './suite.js';
import { ORIGINAL } from './workload.js';

const namespace = 'default';
const JOB_PARALLELISM = 100;

function template(app: string, image: string): Model<'V1PodTemplateSpec'> {
  const resources = { requests: { cpu: '10m', memory: '16Mi' } };
  return { metadata: { labels: { app } }, spec: { containers: [{ name: app, image, resources }] } };
}

export const daemonSet: Suite = async ({ results, implementations, signal, sized }) => {
  const nodes = sized(1000);
  for (const implementation of implementations) {
    await Stage.run({ nodes }, signal, async (stage) => {
      const at = { namespace, name: 'agent' };
      const rollOut = async (image: string): Promise<void> => {
        const spec = {
          selector: { matchLabels: { app: at.name } },
          updateStrategy: { rollingUpdate: { maxUnavailable: '10%' } },
          template: template(at.name, image),
        };
        const { apiVersion, kind } = DaemonSets;
        const [set] = await stage.cluster.apply([{ apiVersion, kind, metadata: at, spec }]);
        await stage.cluster.eventually(
          DaemonSets,
          at,
          ({ status }) =>
            status?.observedGeneration === set?.metadata.generation &&
            status?.updatedNumberScheduled === nodes &&
            status.numberAvailable === nodes,
          PATIENCE,
        );
      };
      const manager = await stage.start(implementation);
      await manager.quiet();
      const cpuSeconds = await manager.cpuFor(async () => {
        await rollOut('agent:1');
        await rollOut('agent:2');
      });
      const name = `Making and rolling a DaemonSet on ${counted(nodes, 'nodes')}, CPU`;
      results.add({ name, unit: 's', target: 0.33 }, implementation, cpuSeconds);
      await manager.stop();
    });
  }
};

export const job: Suite = async ({ results, implementations, signal, sized }) => {
  const completions = sized(10_000);
  for (const implementation of implementations) {
    await Stage.run({}, signal, async (stage) => {
      const at = { namespace, name: 'work' };
      const { metadata, spec = { containers: [] } } = template(at.name, 'work');
      const run = async (): Promise<void> => {
        await stage.client.create(Jobs, {
          metadata: at,
          spec: {
            completionMode: 'Indexed',
            completions,
            parallelism: JOB_PARALLELISM,
            template: {
              metadata: { ...metadata, annotations: { [BEHAVIOUR_ANNOTATION]: 'exitCode=0' } },
              spec: { ...spec, restartPolicy: 'Never' },
            },
          },
        });
        await stage.cluster.eventually(
          Jobs,
          at,
          ({ status }) => !!status?.completionTime,
          PATIENCE,
        );
      };
      const manager = await stage.start(implementation);
      await manager.quiet();
      const name = `An Indexed Job of ${counted(completions, 'completions')}`;
      const cpuSeconds = await manager.cpuFor(async () => {
        results.add({ name, unit: 's', target: 1 }, implementation, await secondsFor(run));
      });
      results.add({ name: `${name}, CPU`, unit: 's', target: 0.5 }, implementation, cpuSeconds);
      await manager.stop();
    });
  }
};

export const limits: Suite = ({ results, implementations, signal, sized }) =>
  Stage.run({ namespaces: 1 }, signal, async (stage) => {
    await stage.fillTo(sized(5000));
    const metadata = { namespace: ORIGINAL.namespace, name: 'everything' };
    await stage.client.create(ResourceQuotas, {
      metadata,
      spec: { hard: { pods: '100k', 'requests.cpu': '100k', 'requests.memory': '100Ti' } },
    });
    await stage.client.create(PodDisruptionBudgets, {
      metadata,
      spec: { selector: { matchLabels: { tier: 'web' } }, maxUnavailable: '10%' },
    });
    for (const implementation of implementations) {
      const manager = await stage.start(implementation);
      await manager.quiet();
      const flipped = await podsOf(stage, stage.lend(sized(20)));
      const replaced = await podsOf(stage, stage.lend(sized(5)));
      const cpuSeconds = await manager.cpuFor(async () => {
        await flipReadiness(stage, flipped);
        await inParallel(replaced, (pod) => stage.replace(pod), 1);
      });
      const changes = counted(2 * (flipped.length + replaced.length), 'pod changes');
      const name = `${changes} under a quota and a budget, among ${counted(sized(5000), 'pods')}, CPU`;
      results.add({ name, unit: 's', target: 0.25 }, implementation, cpuSeconds);
      await manager.stop();
    }
  });
