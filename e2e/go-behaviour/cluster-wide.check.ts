// Pages whose controllers would delete the other pages' objects.
import { shareCluster } from './page.js';
import './pages/differences-from-go.js';
import './pages/garbage-collector.js';
import './pages/housekeeping.js';
import './pages/namespace.js';
import './pages/node-lifecycle.js';
import './pages/node-networks.js';
import './pages/resourceclaim.js';

shareCluster();
