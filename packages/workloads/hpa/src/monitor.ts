import type { Metrics } from '@kcm/core';

const PREFIX = 'horizontal_pod_autoscaler_controller';
const BUCKETS = Array.from({ length: 15 }, (_, i) => 0.001 * 2 ** i);

/** `spec` is a mistake in the autoscaler, and `internal` any other failure. */
export type Fault = 'none' | 'spec' | 'internal';

export interface Observation {
  /** The change in replicas that was made or asked for. */
  readonly change: number;
  readonly fault: Fault;
  readonly durationMs: number;
}

export interface Monitor {
  evaluated(observation: Observation): void;
  consulted(observation: Observation, metricType: string): void;
}

/** The controller's Prometheus metrics, under Go's names. */
export function createMonitor(metrics: Metrics): Monitor {
  const recorder = (counter: string, histogram: string, what: string, more: string[]) => {
    const labelNames = ['action', 'error', ...more];
    const help = `Number of ${what}.`;
    const total = metrics.counter({ name: `${PREFIX}_${counter}_total`, help, labelNames });
    const duration = metrics.histogram({
      name: `${PREFIX}_${histogram}_duration_seconds`,
      help: `Duration of ${what}.`,
      labelNames,
      buckets: BUCKETS,
    });
    return ({ change, fault, durationMs }: Observation, ...values: string[]): void => {
      const action = change > 0 ? 'scale_up' : change < 0 ? 'scale_down' : 'none';
      total.labels(action, fault, ...values).inc();
      duration.labels(action, fault, ...values).observe(durationMs / 1000);
    };
  };
  return {
    evaluated: recorder('reconciliations', 'reconciliation', 'evaluations of an autoscaler', []),
    consulted: recorder('metric_computation', 'metric_computation', 'computations of one metric', [
      'metric_type',
    ]),
  };
}
