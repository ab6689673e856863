import { DeviceTaintRules } from '@kcm/core';
import { GATES, poolIn, TAINT, tolerating } from '../../parity/gated.fixture.js';
import { page } from '../page.js';

const { row, rowAlone } = page('device-taint-eviction', {
  controllers: ['device-taint-eviction-controller'],
  flags: [GATES],
  ready: /Starting.*taint/,
});

row('A toleration without an effect', async (scene) => {
  const pool = poolIn(scene);
  await Promise.all([
    pool.use('a', tolerating({ effect: undefined })),
    pool.use('b', tolerating({})),
  ]);
  await pool.publish(['a', 'b'].map((name) => ({ name, taints: [TAINT] })));
  await pool.goes('a');
  await pool.stay('b');
});

rowAlone('A rule without a deviceSelector', async (scene) => {
  await scene.start();
  const pool = poolIn(scene);
  await pool.publish([{ name: 'a' }]);
  await pool.use('a');
  const { metadata } = await pool.rule(undefined);
  await pool.goes('a').finally(() => pool.client.delete(DeviceTaintRules, metadata));
});
