import { Gauge } from 'prom-client';
import { goGates } from '../flags/go-gates.js';
import type { Served } from './routes.js';

const STAGES: Readonly<Record<string, string>> = { AllAlpha: 'ALPHA', AllBeta: 'BETA' };

/** Go's metrics about which controllers run, and with which feature gates. */
export function addSettingsMetrics(served: Served): void {
  const registers = [served.registry];
  new Gauge({
    name: 'running_managed_controllers',
    help: '1 for a controller that runs here now, and 0 on a standby.',
    labelNames: ['manager', 'name'],
    registers,
    collect() {
      this.reset();
      const isLeader = served.manager.status().role === 'leader';
      for (const { name, aliases, isEnabled } of served.settings.controllers) {
        const labels = { manager: 'kube-controller-manager', name: aliases[0] ?? name };
        if (isEnabled) this.set(labels, Number(isLeader));
      }
    },
  });
  new Gauge({
    name: 'kubernetes_feature_enabled',
    help: 'Whether a feature gate of the chosen controllers is on.',
    labelNames: ['name', 'stage'],
    registers,
    collect() {
      this.reset();
      for (const { options, values } of served.settings.controllers) {
        for (const [key, { kind, flag: name }] of Object.entries(options)) {
          const stage = STAGES[goGates.get(name) ?? ''] ?? '';
          if (kind === 'gate') this.set({ name, stage }, Number(values[key]));
        }
      }
    },
  });
}
