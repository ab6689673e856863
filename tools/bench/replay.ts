import { eventually } from '@kcm/envtest';
import { secondsFor } from './results.js';
import { PATIENCE, Stage } from './stage.js';
import { counted, type Suite } from './suite.js';
import { adminToken, ReplayServer } from './replay-server.js';

/** Renewals this frequent show a stall of the event loop from outside. */
const RENEW_EVERY = '--leader-elect-retry-period=100ms';

/** Ours alone: Go would need several gigabytes, and asks for other encodings. */
export const replay: Suite = ({ results, signal, sized }) =>
  Stage.run({}, signal, async (stage) => {
    const token = await adminToken(stage);
    for (const pods of [sized(15_000), sized(150_000)]) {
      const report = (name: string, unit: string, value: number): void => {
        results.add({ name: `Replayed, ${counted(pods, 'pods')}: ${name}`, unit }, 'ours', value);
      };
      const server = new ReplayServer(stage, token, Math.ceil(pods / stage.podsPerApp));
      const manager = await stage.launch('ours', [
        '--use-service-account-credentials=false',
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
      if (server.writes > 0)
        throw new Error(`the replayed cluster was not settled:\n${manager.log}`);
    }
  });
