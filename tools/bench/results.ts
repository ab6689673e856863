import type { Implementation } from './contender.js';

export interface Measure {
  readonly name: string;
  readonly unit: string;
  /** The most that ours ÷ Go should be. */
  readonly target?: number;
}

/**
 * Collects figures, telling of each as it comes, and prints them as a Markdown table. One that is
 * taken several times is shown as its median and range.
 */
export class Results {
  readonly #rows = new Map<string, { measure: Measure } & Record<Implementation, number[]>>();

  constructor(readonly progress: (line: string) => void) {}

  add(measure: Measure, implementation: Implementation, value: number): void {
    const row = this.#rows.get(measure.name) ?? { measure, go: [], ours: [] };
    this.#rows.set(measure.name, row);
    row[implementation].push(value);
    this.progress(`${implementation}: ${measure.name}: ${summary([value], measure.unit)}`);
  }

  table(): string {
    const rows = [...this.#rows.values()].map(({ measure: { name, unit, target }, go, ours }) => {
      const ratio = percentile(ours, 0.5) / percentile(go, 0.5);
      const comparison = Number.isFinite(ratio)
        ? [ratio.toFixed(2), `${target ?? ''}${ratio > (target ?? Infinity) ? ' (missed)' : ''}`]
        : ['', ''];
      return [name, summary(go, unit), summary(ours, unit), ...comparison];
    });
    const head = ['Measure', 'Go', 'Ours', 'Ours ÷ Go', 'Target'];
    const widths = head.map((title, i) =>
      Math.max(title.length, ...rows.map((row) => row[i]?.length ?? 0)),
    );
    const line = (cells: string[]): string =>
      `| ${cells.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join(' | ')} |\n`;
    return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('');
  }
}

function summary(values: readonly number[], unit: string): string {
  if (values.length === 0) return '';
  const median = `${figure(percentile(values, 0.5))} ${unit}`.trim();
  if (values.length === 1) return median;
  return `${median} (${figure(Math.min(...values))}–${figure(Math.max(...values))})`;
}

function figure(value: number): string {
  const digits =
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en', digits);
}

/** The value below which `share` of them lie. */
export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}
