// Pages whose controllers are behind feature gates, and one that binds its claims without a binder.
import { GATED_CLUSTER } from '../parity/gated.fixture.js';
import { shareCluster } from './page.js';
import './pages/device-taint-eviction.js';
import './pages/storage-versions.js';
import './pages/volume-helpers.js';

shareCluster(GATED_CLUSTER);
