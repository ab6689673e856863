import type { Operator } from '@kcm/core/operator';
import { Websites, websiteController } from './website.js';

export const operator: Operator = {
  name: 'website-operator',
  version: '1.0.0',
  controllers: [websiteController],
  crds: [Websites],
};
