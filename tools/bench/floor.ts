import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Pods } from '@kcm/core';
import { roll } from './exercises.js';
import { cpuSecondsOf } from './proc.js';
import { Stage } from './stage.js';
import { counted, type Suite } from './suite.js';
import { deployment } from './workload.js';

/** What `empty-loop.js` is told to do. It answers when it has. */
export type Order =
  | { readonly watch: string; readonly accept: string }
  | { readonly post: string; readonly body: string; readonly times: number };

const PROTOBUF = 'application/vnd.kubernetes.protobuf';
/** The kinds that change in a rollout, in the encodings that the manager asks for. */
const WATCHED = {
  '/api/v1/pods': PROTOBUF,
  '/api/v1/endpoints': 'application/json',
  '/apis/apps/v1/deployments': 'application/json',
  '/apis/apps/v1/replicasets': 'application/json',
  '/apis/discovery.k8s.io/v1/endpointslices': 'application/json',
};

/** What a rollout costs in Node before any byte is decoded: the same watches and as many requests, over bare HTTP/2. */
export const floor: Suite = ({ results, signal, sized }) =>
  Stage.run({}, signal, async (stage) => {
    const { cluster, client } = stage;
    await stage.fillTo(sized(10_000));
    const manager = await stage.start('ours');
    await manager.quiet();
    const loop = fork(
      new URL('empty-loop.js', import.meta.url),
      [cluster.server, cluster.tls.ca, await stage.adminToken()],
      { execArgv: [], env: {} },
    );
    cluster.defer(() => loop.kill());
    const order = async (what: Order): Promise<void> => {
      loop.send(what);
      await once(loop, 'message');
    };
    const { resourceVersion } = await client.list(Pods.select(), { limit: 1 });
    for (const [path, accept] of Object.entries(WATCHED)) {
      await order({ watch: `${path}?watch=true&resourceVersion=${resourceVersion}`, accept });
    }

    const apps = stage.lend(sized(50));
    const report = (what: string, seconds: number): void => {
      const name = `Floor for rolling ${counted(apps.length * stage.podsPerApp, 'pods')}: ${what}`;
      results.add({ name, unit: 's' }, 'ours', seconds);
    };
    const atStart = cpuSecondsOf(loop.pid);
    const requests = await stage.requestsDuring(async () => {
      report('CPU of the manager', await manager.cpuFor(() => roll(stage, apps)));
    });
    const afterWatching = cpuSecondsOf(loop.pid);
    report('CPU of an empty loop that gets the same events', afterWatching - atStart);
    const pod = { metadata: { name: 'sample' }, spec: deployment(1).spec?.template.spec };
    const post = '/api/v1/namespaces/default/pods?dryRun=All';
    await order({ post, body: JSON.stringify(pod), times: requests.length });
    report(
      `CPU of an empty loop that sends as many requests, ${counted(requests.length, '').trim()}`,
      cpuSecondsOf(loop.pid) - afterWatching,
    );
    await manager.stop();
  });
