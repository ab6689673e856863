import { fails, type Answer, type Check, type Probe } from '@kcm/core/program';
import { Counter, Gauge, Registry } from 'prom-client';

/** `/metrics/slis`: what each check showed to the probes that have asked. */
export class Slis {
  readonly #registry = new Registry();
  readonly #last = new Map<Probe, readonly Check[]>();
  readonly #total = new Counter({
    name: 'kubernetes_healthchecks_total',
    help: 'Results of health checks.',
    labelNames: ['name', 'status', 'type'],
    registers: [this.#registry],
  });

  constructor() {
    const [registers, last] = [[this.#registry], this.#last];
    new Gauge({
      name: 'kubernetes_healthcheck',
      help: 'The last result of a health check: 1 if it passed.',
      labelNames: ['name', 'type'],
      registers,
      collect() {
        // A resource has a check only while it is in trouble, and must not stay at 0 afterwards.
        this.reset();
        for (const [type, checks] of last) {
          for (const check of checks)
            this.set({ name: check.name, type }, Number(!fails(type, check)));
        }
      },
    });
    new Gauge({
      name: 'process_start_time_seconds',
      help: 'When the process started.',
      registers,
    }).set(performance.timeOrigin / 1000);
  }

  record(type: Probe, checks: readonly Check[]): void {
    this.#last.set(type, checks);
    for (const check of checks) {
      this.#total.inc({ name: check.name, status: fails(type, check) ? 'error' : 'success', type });
    }
  }

  async answer(): Promise<Answer> {
    const { contentType } = this.#registry;
    return { code: 200, contentType, body: await this.#registry.metrics() };
  }
}
