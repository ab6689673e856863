import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { createLogger } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { controllers } from '@kcm/controllers';
import { parseFlags, readSettings } from '../flags/settings.js';
import { issue } from './certificates.fixture.js';
import { Trust } from './trust.js';

const directory = mkdtempSync(join(tmpdir(), 'kcm-trust-'));
const stop = new AbortController();
let cluster;
afterAll(async () => {
  stop.abort();
  await cluster?.stop();
  rmSync(directory, { recursive: true });
});

it("takes a front proxy's settings from the cluster", async () => {
  const file = join(directory, 'proxies.crt');
  writeFileSync(file, (await issue('proxies', { isAuthority: true })).cert);
  cluster = await startCluster({
    apiserverFlags: [
      `--requestheader-client-ca-file=${file}`,
      '--requestheader-allowed-names=front',
      '--requestheader-username-headers=X-Who',
      '--requestheader-group-headers=X-With',
      '--requestheader-extra-headers-prefix=X-More-',
    ],
  });
  const { authentication } = readSettings(parseFlags([], controllers), controllers);
  const reloading = { logger: createLogger(), signal: stop.signal, onChange: () => undefined };
  const trust = await Trust.load(authentication, reloading);
  void trust.lookUp(cluster.client);

  const { authorities, ...settings } = await eventually(() => trust.proxy ?? false);
  expect(authorities.map(({ subject }) => subject)).toEqual(['CN=proxies']);
  expect(settings).toEqual({
    allowedNames: ['front'],
    usernameHeaders: ['X-Who'],
    uidHeaders: [],
    groupHeaders: ['X-With'],
    extraPrefixes: ['X-More-'],
  });
});
