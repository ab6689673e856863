/** The steps overlap, so that a cluster whose size hovers at a boundary does not rewrite every node. */
const STEPS = [
  { seconds: 0, fewest: 0, most: 100 },
  { seconds: 15, fewest: 90, most: 500 },
  { seconds: 30, fewest: 450, most: 1000 },
  { seconds: 60, fewest: 900, most: 2000 },
  { seconds: 300, fewest: 1800, most: Infinity },
];

/** How long kubelets may cache in a cluster of this many nodes: as long as now, or the nearest step that fits. */
export function ttlSeconds(nodes: number, present = 0): number {
  const fitting = STEPS.filter(({ fewest, most }) => fewest <= nodes && nodes <= most);
  return (fitting.findLast(({ seconds }) => seconds <= present) ?? fitting[0])?.seconds ?? 0;
}

/** The value that most nodes carry, which is the step that the last leader was on. */
export function commonest(values: readonly (string | undefined)[]): number {
  const countOf = (seconds: number): number =>
    values.filter((one) => one === String(seconds)).length;
  return STEPS.map(({ seconds }) => seconds).reduce((a, b) => (countOf(b) > countOf(a) ? b : a));
}
