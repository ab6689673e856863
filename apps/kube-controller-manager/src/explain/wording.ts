import { describeExplanation, printable, type Explanation, type Problem } from '@kcm/core';

export interface Findings {
  /** Such as `Deployment default/web`. */
  readonly subject: string;
  readonly explanations: readonly Explanation[];
  readonly problems: readonly Problem[];
}

/** A few plain lines for each controller that has dealt with an object. */
export function inWords({ subject, explanations, problems }: Findings, now: number): string {
  const lines = [
    subject,
    ...explanations.flatMap((one) => describeExplanation(one, now)),
    ...(explanations.length === 0 ? ['  No controller here has anything to say about it.'] : []),
    ...problems.map(
      ({ source, message }) => `  The manager has a problem with ${source}: ${message}`,
    ),
  ];
  return lines.map((line) => `${printable(line)}\n`).join('');
}
