import { own, type KubeObject } from '@kcm/core';

export const SCALE_DOWN = 'kcm-ts/scale-down';
export const POD_REPLACEMENT = 'kcm-ts/pod-replacement';

/** The annotations that ask for something other than Go's behaviour, each with the value that does. */
export const CHOICES = { [SCALE_DOWN]: 'balanced', [POD_REPLACEMENT]: 'after-termination' };
type Choice = keyof typeof CHOICES;
const LONGEST_QUOTE = 60;

interface Annotated {
  readonly metadata: KubeObject['metadata'] & {
    readonly annotations?: Readonly<Record<string, string>>;
  };
}

export function hasChosen({ metadata }: Annotated, choice: Choice): boolean {
  return own(metadata.annotations, choice) === CHOICES[choice];
}

/** Those of an object's annotations that make a choice. */
export function choicesOf(object: Annotated): Record<string, string> {
  return Object.fromEntries(
    Object.entries(CHOICES).filter(([key]) => hasChosen(object, key as Choice)),
  );
}

/** Explains each value that is not understood, and calls `warn` for those that were not so last time. */
export function reportUnknownChoices(
  { metadata }: Annotated,
  { explain, memory }: { explain: (note: string) => void; memory: { warned?: readonly string[] } },
  warn: (reason: string, message: string) => void,
): void {
  const messages = Object.entries(CHOICES).flatMap(([key, known]) => {
    const value = own(metadata.annotations, key) ?? known;
    if (value === known) return [];
    const quoted = JSON.stringify(value.slice(0, LONGEST_QUOTE));
    return `The annotation ${key} is ignored: its value is ${quoted}, and only "${known}" is understood.`;
  });
  for (const message of messages) {
    explain(message);
    if (!memory.warned?.includes(message)) warn('InvalidAnnotation', message);
  }
  memory.warned = messages.length > 0 ? messages : undefined;
}
