import { expect, it } from '@jest/globals';
import { containerTrouble } from './containers.js';

const waiting = (reason, message) => ({ state: { waiting: { reason, message } } });
const looping = (exitCode, reason) => ({
  restartCount: 3,
  lastState: { terminated: { exitCode, reason } },
});
const probe = { message: 'Liveness probe failed: timeout' };

it.each([
  [waiting('ContainerCreating'), [], undefined],
  [{ state: { terminated: { exitCode: 0 } } }, [], undefined],
  [{ ...looping(1), ready: true, state: { running: {} } }, [], undefined],
  [
    waiting('ImagePullBackOff', 'Back-off pulling image "app:1"'),
    [],
    'The image app:1 cannot be pulled.',
  ],
  [
    waiting('CreateContainerConfigError', 'secret "key" not found'),
    [],
    'Its container app cannot start: secret "key" not found.',
  ],
  [
    { ...waiting('CrashLoopBackOff'), ...looping(137, 'OOMKilled') },
    [],
    'Its container app ran out of memory, and has restarted 3 times.',
  ],
  [
    { ...waiting('CrashLoopBackOff'), ...looping(0) },
    [],
    'Its container app keeps exiting with code 0, and has restarted 3 times.',
  ],
  [
    { ...looping(143), state: { running: {} } },
    [probe],
    'Its container app keeps exiting with code 143, and has restarted 3 times. A probe may be what ends it: Liveness probe failed: timeout.',
  ],
])('reads the status %j', (status, warnings, words) => {
  const container = { name: 'app', image: 'app:1', ready: false, restartCount: 0, ...status };
  const pod = { metadata: { name: 'web' }, status: { containerStatuses: [container] } };
  expect(containerTrouble(pod, warnings, { sinceMs: () => 0 })?.says.join(' ')).toBe(words);
});
