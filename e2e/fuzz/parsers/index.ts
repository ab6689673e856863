import { cron } from './cron.js';
import { duration } from './duration.js';
import { json } from './json.js';
import { kubeconfig } from './kubeconfig.js';
import { protobuf } from './protobuf.js';
import { quantity } from './quantity.js';
import { selector } from './selector.js';

export const TARGETS = { protobuf, json, quantity, selector, duration, cron, kubeconfig };
