import type { Counter, Histogram } from 'prom-client';
import type { Metrics } from '../telemetry/metrics.js';

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];
const BYTES = [64, 256, 512, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216];

export interface ClientMetrics {
  readonly requests: Counter<'code' | 'host' | 'method'>;
  readonly retries: Counter<'code' | 'host' | 'verb'>;
  readonly duration: Histogram<'host' | 'verb'>;
  readonly throttled: Histogram<'host' | 'verb'>;
  readonly requestSize: Histogram<'host' | 'verb'>;
  readonly responseSize: Histogram<'host' | 'verb'>;
}

/** client-go's REST client metrics, under its names and labels. */
export function clientMetrics(metrics: Metrics): ClientMetrics {
  const histogram = (name: string, help: string, buckets: number[]): Histogram<'host' | 'verb'> =>
    metrics.batchedHistogram({
      name: `rest_client_${name}`,
      help,
      labelNames: ['host', 'verb'],
      buckets,
    });
  return {
    requests: metrics.counter({
      name: 'rest_client_requests_total',
      help: 'Requests sent to the apiserver.',
      labelNames: ['code', 'host', 'method'],
    }),
    retries: metrics.counter({
      name: 'rest_client_request_retries_total',
      help: 'Requests sent again, by the answer that caused it.',
      labelNames: ['code', 'host', 'verb'],
    }),
    duration: histogram('request_duration_seconds', 'Time until the answer began.', SECONDS),
    throttled: histogram('rate_limiter_duration_seconds', 'Time held by the rate limit.', SECONDS),
    requestSize: histogram('request_size_bytes', 'Size of request bodies.', BYTES),
    responseSize: histogram('response_size_bytes', 'Size of answers, streams aside.', BYTES),
  };
}
