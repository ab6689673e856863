import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const FLEX = { flexVolume: { driver: 'example/yes' } };

/** Installs a FlexVolume driver that says yes to everything, and returns the flags that find it. */
export function installFlexDriver({ directory }) {
  const plugins = mkdtempSync(join(directory, 'plugins-'));
  mkdirSync(join(plugins, 'example~yes'));
  const capabilities = { attach: true, requiresFSResize: false };
  const answer = { status: 'Success', device: '/dev/yes', attached: true, capabilities };
  const script = `#!/bin/sh\necho '${JSON.stringify(answer)}'\n`;
  writeFileSync(join(plugins, 'example~yes', 'yes'), script, { mode: 0o755 });
  return [`--flex-volume-plugin-dir=${plugins}`];
}
