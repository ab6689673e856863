import type { Implementation } from './contender.js';

export interface Measure {
  readonly name: string;
  readonly unit: string;
  /** The most that ours ÷ Go should be. */
  readonly target?: number;
}

/** Collects figures, telling of each as it comes, and prints them as a Markdown table. */
export class Results {
  readonly #rows = new Map<
    string,
    { measure: Measure } & Partial<Record<Implementation, number>>
  >();

  constructor(readonly progress: (line: string) => void) {}

  add(measure: Measure, implementation: Implementation, value: number): void {
    this.#rows.set(measure.name, {
      ...this.#rows.get(measure.name),
      measure,
      [implementation]: value,
    });
    this.progress(`${implementation}: ${measure.name}: ${figure(value, measure.unit)}`);
  }

  table(): string {
    const rows = [...this.#rows.values()].map(({ measure: { name, unit, target }, go, ours }) => {
      const ratio = go && ours !== undefined ? ours / go : undefined;
      const verdict =
        target === undefined || ratio === undefined
          ? ''
          : `${target}${ratio > target ? ' (missed)' : ''}`;
      return [name, figure(go, unit), figure(ours, unit), ratio?.toFixed(2) ?? '', verdict];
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

function figure(value: number | undefined, unit: string): string {
  if (value === undefined) return '';
  const digits =
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return `${value.toLocaleString('en', digits)} ${unit}`.trim();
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
