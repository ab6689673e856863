// Nobody reads a seed's log or metrics, so it spends no time on them.
import type { Logger } from '@kcm/core';
import type { Registry } from 'prom-client';

const ignore = () => undefined;

export const SILENT: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  child: () => SILENT,
};

const METRIC = {
  inc: ignore,
  dec: ignore,
  set: ignore,
  observe: ignore,
  remove: ignore,
  reset: ignore,
  zero: ignore,
  startTimer: () => ignore,
  labels: () => METRIC,
};

/** It claims to have every metric already, so none is made. */
export const NO_METRICS = { getSingleMetric: () => METRIC } as unknown as Registry;
