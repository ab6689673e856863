// Pages that need no simulated nodes, which would upset the weighing of zones.
import { shareCluster } from './page.js';
import './pages/admission-policy-status.js';
import './pages/certificates.js';
import './pages/clusterrole-aggregation.js';
import './pages/cronjob.js';
import './pages/endpointslice.js';
import './pages/hpa.js';
import './pages/resourcequota.js';
import './pages/tokens.js';
import './pages/volume-binder.js';

shareCluster();
