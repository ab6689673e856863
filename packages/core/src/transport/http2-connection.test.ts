import { once } from 'node:events';
import { expect, it } from '@jest/globals';
import { readBody } from '../client/body.js';
import { useCluster } from '../rig.fixture.js';
import { LightSignal } from '../time/light-signal.js';
import { loadKubeconfig } from './kubeconfig.js';
import { Transport } from './transport.js';

const rig = useCluster();

// What follows the end of a body runs inside the parser. Rounds give corrupted memory a chance to show.
it.each([
  ['is closed', ({ transport }) => transport.close()],
  ['has its requests aborted', ({ signal }) => signal.abort(new Error('stopped'))],
])('lets the parser return first when it %s as an answer ends', async (_, end) => {
  const config = await loadKubeconfig({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  const headers = { authorization: `Bearer ${config.user.token.text}` };
  for (let round = 0; round < 30; round++) {
    const transport = new Transport(config);
    const signal = new LightSignal();
    const get = (path) => transport.send({ method: 'GET', path, headers, signal });
    const watch = await get('/api/v1/limitranges?watch=true&resourceVersion=0');
    expect(watch.status).toBe(200);
    await readBody((await get('/version')).body);
    end({ transport, signal });
    expect(watch.body.destroyed).toBe(false);
    await once(watch.body, 'close').catch(() => undefined);
    expect(watch.body.destroyed).toBe(true);
    transport.close();
  }
});
