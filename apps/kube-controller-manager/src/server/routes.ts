import type { Logger, Manager } from '@kcm/core';
import {
  checksOf,
  failure,
  healthDetails,
  NOT_FOUND,
  probe,
  type Answer,
  type Probe,
} from '@kcm/core/program';
import type { Registry } from 'prom-client';
import type { Settings } from '../flags/settings.js';
import type { Verbosity } from '../verbosity.js';
import type { Profiler } from './profiling.js';
import { Slis } from './slis.js';

const VERBOSITY_PATH = '/debug/flags/v';

/** The settings and the manager are replaced once it is known which controllers run. */
export interface Served {
  readonly settings: Settings;
  readonly manager: Pick<Manager, 'status' | 'explain' | 'debug'>;
  readonly registry: Registry;
  readonly logger: Logger;
  readonly verbosity: Verbosity;
}

/** What each path answers, to someone who may ask. */
export class Routes {
  readonly #slis = new Slis();
  #profiler?: Promise<Profiler>;

  constructor(private readonly served: Served) {}

  /** @param signal Aborts when the caller has gone. */
  async answer(path: string, query: URLSearchParams, signal: AbortSignal): Promise<Answer> {
    const { settings, manager } = this.served;
    const [, kind, check] = /^\/(healthz|livez|readyz)(?:\/(.+))?$/.exec(path) ?? [];
    if (kind) return this.#probe(kind as Probe, query, check);
    if (path === '/metrics/slis') return this.#slis.answer();
    if (path === '/configz') return (await import('./configz.js')).configz(settings);
    if (this.takesPut(path)) return this.served.verbosity.show();
    if (path === '/metrics') return this.#metrics();
    if (path === '/debug/health') return healthDetails(manager.status(), this.#checks());
    if (path === '/debug/explain') {
      const { explainEndpoint } = await import('../explain/endpoint.js');
      return this.#unlessLeading() ?? explainEndpoint(this.served, query);
    }
    const [, controller, page] = /^\/debug\/controllers\/([^/]+)\/(.+)$/.exec(path) ?? [];
    if (controller && page)
      return this.#unlessLeading() ?? this.#debugPage(controller, page, query);
    const profile = /^\/debug\/pprof(?:\/(.*))?$/.exec(path);
    if (!profile || !settings.serving.profiling) return NOT_FOUND;
    this.#profiler ??= import('./profiling.js').then(({ Profiler }) => new Profiler());
    return (await this.#profiler).answer(profile[1] ?? '', query, signal);
  }

  /** Only the verbosity can be changed, and as in Go only with `--profiling`. */
  takesPut(path: string): boolean {
    return path === VERBOSITY_PATH && this.served.settings.serving.profiling;
  }

  put(body: string): Answer {
    return this.served.verbosity.change(body, this.served.logger);
  }

  #probe(kind: Probe, query: URLSearchParams, only?: string): Answer {
    const checks = this.#checks();
    this.#slis.record(kind, checks);
    return probe(kind, checks, query, only);
  }

  #checks(): ReturnType<typeof checksOf> {
    const { settings, manager } = this.served;
    const running = settings.controllers.filter(({ isEnabled }) => isEnabled);
    return checksOf(
      manager.status(),
      running.map(({ name }) => name),
    );
  }

  async #metrics(): Promise<Answer> {
    const { registry, settings } = this.served;
    const shown = registry
      .getMetricsAsArray()
      .filter(({ name }) => !settings.serving.disabledMetrics.includes(name));
    const families = await Promise.all(
      shown.map(({ name }) => registry.getSingleMetricAsString(name)),
    );
    return { code: 200, contentType: registry.contentType, body: `${families.join('\n')}\n` };
  }

  async #debugPage(controller: string, page: string, query: URLSearchParams): Promise<Answer> {
    const found = await this.served.manager.debug(controller, page, query);
    return found ? { code: 200, ...found } : NOT_FOUND;
  }

  #unlessLeading(): Answer | undefined {
    const { role, holder } = this.served.manager.status();
    if (role === 'leader') return undefined;
    const who = holder ? `ask the leader, ${holder}` : 'it knows of no leader';
    return failure(503, `this copy is not leading, and so decides nothing: ${who}`);
  }
}
