import { parity } from '../harness/parity.js';
import { cronJobScenarios } from './cronjob-scenarios.fixture.js';
import { jobScenarios } from './job-scenarios.fixture.js';

const suite = parity({
  controllers: ['job-controller', 'cronjob-controller', 'ttl-after-finished-controller'],
  cluster: { nodes: 1 },
});

jobScenarios(suite);
cronJobScenarios(suite);
