import { eventually } from '@kcm/envtest';
import { UNLIMITED } from '../contender.js';
import { secondsFor } from '../results.js';
import { PATIENCE, Stage } from '../stage.js';
import { counted, type Suite } from '../suite.js';
import { ONE_NODE, PODS_PER_NODE, prepareOriginal } from './original.js';
import { ReplayServer } from './server.js';

/** Renewals this frequent show a stall of the event loop from outside. */
const RENEW_EVERY = '--leader-elect-retry-period=100ms';
/** The server makes no tokens, and every copy of the node has one pod range and one cache lifetime. */
const REPLAYABLE = [
  '--use-service-account-credentials=false',
  '--allocate-node-cidrs=false',
  '--controllers=-ttl',
];

/** Ours alone: Go would need several gigabytes, and asks for other encodings. */
export const replay: Suite = ({ results, signal, sized }) =>
  Stage.run(ONE_NODE, signal, async (stage) => {
    const token = await stage.adminToken();
    const copy = await prepareOriginal(stage);
    for (const pods of [sized(15_000), sized(150_000)]) {
      const report = (name: string, unit: string, value: number): void => {
        results.add({ name: `Replayed, ${counted(pods, 'pods')}: ${name}`, unit }, 'ours', value);
      };
      const server = new ReplayServer(stage, token, Math.ceil(pods / PODS_PER_NODE), copy);
      const manager = await stage.launch('ours', [
        ...UNLIMITED,
        ...REPLAYABLE,
        `--kubeconfig=${await server.listen()}`,
        RENEW_EVERY,
      ]);
      report(
        'time to start',
        's',
        await secondsFor(() =>
          eventually(() => manager.log.includes('Controllers started'), PATIENCE),
        ),
      );
      await manager.quiet();
      report('CPU to start and check everything', 's', manager.cpuSeconds);
      report(
        'CPU for an update of each pod',
        's',
        await manager.cpuFor(() => server.updateEveryPod()),
      );
      report('peak RSS', 'MiB', manager.peakRssMiB);
      report('longest gap between renewals due every 100 ms', 'ms', server.longestLeaseGapMs);
      await manager.stop();
      const [write] = server.writes;
      if (write) throw new Error(`the replayed cluster was not settled: ${write}\n${manager.log}`);
    }
  });
