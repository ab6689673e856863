import { readFileSync } from 'node:fs';

/** Linux reports CPU time in hundredths of a second. */
const TICKS_PER_SECOND = 100;

export function cpuSecondsOf(pid: number | undefined): number {
  const [user, system] = read(pid, 'stat')
    .replace(/^.*\) /, '')
    .split(' ')
    .slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

export function memoryMiBOf(pid: number | undefined, field: 'VmRSS' | 'VmHWM'): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(read(pid, 'status'))?.[1]) / 1024;
}

function read(pid: number | undefined, file: string): string {
  return readFileSync(`/proc/${String(pid)}/${file}`, 'utf8');
}
