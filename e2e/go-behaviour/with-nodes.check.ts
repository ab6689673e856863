// Pages whose pods run on simulated nodes, or that make nodes of their own.
import { shareCluster } from './page.js';
import './pages/attach-detach.js';
import './pages/daemonset.js';
import './pages/deployment.js';
import './pages/endpoints.js';
import './pages/job.js';
import './pages/replicaset.js';
import './pages/statefulset.js';

shareCluster({ nodes: 1 });
