import { runOperator } from '@kcm/core/operator';
import { operator } from './website-operator.js';

await runOperator(operator);
