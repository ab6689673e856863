// Bundles the manager and its dependencies into apps/kube-controller-manager/dist.
import { join } from 'node:path';
import { APP, bundleProgram } from './bundle-program.js';

await bundleProgram(join(APP, 'dist'));
