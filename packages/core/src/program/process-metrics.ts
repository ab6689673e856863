// prom-client's default metrics would wake the process every 10 ms, and promtool rejects some names.
import { readdirSync, readFileSync } from 'node:fs';
import { Counter, Gauge, type Registry } from 'prom-client';
import type { ManagerStatus } from '../manager/manager.js';

type Reading = readonly [name: string, help: string, read: () => number];

const fromProc = (file: string, pattern: RegExp): number => {
  const value = pattern.exec(readFileSync(`/proc/self/${file}`, 'utf8'))?.[1];
  return value === 'unlimited' ? 2 ** 64 : Number(value);
};

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

const EVERYWHERE: readonly Reading[] = [
  ['process_cpu_seconds_total', 'User and system CPU time.', cpuSeconds],
  ['process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss()],
  ['process_start_time_seconds', 'When the process started.', () => performance.timeOrigin / 1000],
  ['nodejs_heap_size_used_bytes', 'JavaScript heap in use.', () => process.memoryUsage().heapUsed],
  [
    'nodejs_eventloop_active_seconds_total',
    'Time that the one thread was busy.',
    () => performance.eventLoopUtilization().active / 1000,
  ],
];

const ON_LINUX: readonly Reading[] = [
  ['process_open_fds', 'Open file descriptors.', () => readdirSync('/proc/self/fd').length - 1],
  [
    'process_max_fds',
    'The limit of file descriptors.',
    () => fromProc('limits', /^Max open files +(\w+)/m),
  ],
  [
    'process_virtual_memory_bytes',
    'Virtual memory.',
    () => fromProc('status', /^VmSize:\s+(\d+)/m) * 1024,
  ],
  [
    'process_virtual_memory_max_bytes',
    'The limit of virtual memory.',
    () => fromProc('limits', /^Max address space +(\w+)/m),
  ],
];

/** Adds what the program knows and a library does not: the process and its health. */
export function addProcessMetrics(registry: Registry, status: () => ManagerStatus): void {
  const registers = [registry];
  for (const [name, help, read] of [
    ...EVERYWHERE,
    ...(process.platform === 'linux' ? ON_LINUX : []),
  ]) {
    const spec = { name, help, registers };
    const collect = function (this: Counter | Gauge): void {
      this.reset();
      this.inc(read());
    };
    new (name.endsWith('_total') ? Counter : Gauge)({ ...spec, collect });
  }
  new Gauge({
    name: 'controller_manager_problems',
    help: 'Problems that /debug/health lists, by controller or resource.',
    labelNames: ['source'],
    registers,
    collect() {
      this.reset();
      for (const { source } of status().problems) this.inc({ source });
    },
  });
}
