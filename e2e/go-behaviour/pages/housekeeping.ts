import { expect } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { page } from '../page.js';

const { row } = page('housekeeping', { controllers: ['serviceaccount', 'root-ca-cert-publisher'] });

row('Which accounts and ConfigMaps are cached', async ({ go }) => {
  for (const resource of ['serviceaccounts', 'configmaps']) {
    const path = `/api/v1/${resource}`;
    const { query } = await eventually(
      () => go.proxy.matching({ verb: 'watch', path })[0] ?? false,
    );
    expect([query.get('fieldSelector'), query.get('labelSelector')]).toEqual([null, null]);
  }
});
