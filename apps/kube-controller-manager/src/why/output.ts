import { styleText } from 'node:util';
import { counted, printable, type Unread } from '@kcm/core';
import { idOf, type Finding, type NextStep, type State } from './finding.js';
import { labelOf } from './wording.js';

/** A webhook or a container can leave pages of text. `-o json` has it all. */
const LONGEST_SENTENCE = 500;
const MOST_CAUSES = 8;
const MOST_KINDS_NAMED = 12;
const NARROWEST_TEXT = 30;

const VERDICTS = {
  settled: ['green', 'is settled', 'are settled'],
  waiting: ['yellow', 'is waiting', 'are waiting'],
  stuck: ['red', 'is stuck', 'are stuck'],
  unknown: ['magenta', 'cannot be judged', 'cannot be judged'],
} as const;

export interface Answer {
  readonly state: State;
  /** The one that was asked about. Absent for all, and for a cluster-scoped object. */
  readonly namespace?: string;
  /** Whether it is about a namespace or the cluster, and not about one object. */
  readonly isSurvey: boolean;
  readonly findings: readonly Finding[];
  readonly unread: readonly Unread[];
}

export interface Style {
  /** Default: lines are not broken. */
  readonly columns?: number;
  readonly hasColour?: boolean;
  /** What points kubectl at the same cluster, such as `--context`. */
  readonly kubectlFlags?: readonly string[];
}

type Colour = Parameters<typeof styleText>[0];

export function asJson({ state, findings, unread }: Answer, style: Style): string {
  const plain = (finding: Finding): object => ({
    apiVersion: finding.resource.apiVersion,
    kind: finding.resource.kind,
    namespace: finding.objects[0].namespace,
    names: finding.objects.map(({ name }) => name),
    state: finding.state,
    message: finding.says.join(' '),
    next: finding.next && { advice: finding.next.advice, command: commandOf(finding.next, style) },
    causes: finding.causes.map(plain),
  });
  const json = JSON.stringify({ state, findings: findings.map(plain), unread }, undefined, 2);
  // JSON leaves some control codes as they are, and reads these escapes back as the same text.
  return `${json.split('\n').map(printable).join('\n')}\n`;
}

export function asText(answer: Answer, style: Style): string {
  const { findings, isSurvey, namespace, state } = answer;
  const tree = new Tree(style);
  const inFull = findings.filter((one) => !isSurvey || one.state === 'stuck');
  const inBrief = findings.filter((one) => !inFull.includes(one));
  const where = namespace === undefined ? 'any namespace' : `the namespace ${namespace}`;
  const nothing = state === 'unknown' ? 'Nothing that could be read' : 'Nothing';
  const paragraphs = [
    inFull.length === 0 ? tree.wrapped(`${nothing} is stuck in ${where}.`) : [],
    ...inFull.map((one) => tree.linesOf(one, namespace)),
    inBrief.flatMap((one) => tree.linesOf({ ...one, causes: [], next: undefined }, namespace)),
    gapsIn(answer).flatMap((gap) => tree.wrapped(gap)),
  ];
  const text = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${text.join('\n\n')}\n`;
}

function gapsIn({ unread }: Answer): string[] {
  const forbidden = unread.filter(({ isForbidden }) => isForbidden);
  const kinds = [...new Set(forbidden.map(({ resource }) => resource.replace(/\..*/s, '')))];
  const more = kinds.splice(MOST_KINDS_NAMED).length;
  const names = kinds.join(', ') + (more > 0 ? ` and ${more} more (see -o json)` : '');
  return [
    ...(names ? [`Not checked, since you may not read them: ${names}.`] : []),
    ...unread.flatMap(({ isForbidden, resource, message }) =>
      isForbidden ? [] : `Could not read ${resource}: ${message}`,
    ),
  ];
}

/** Draws findings. All text passes through `printable` before any colour is added. */
class Tree {
  readonly #shown = new Set<string>();

  constructor(private readonly style: Style) {}

  /** @param stem What stands before the first line, and before the others. */
  linesOf(finding: Finding, namespace?: string, stem = { first: '', rest: '' }): string[] {
    const { resource, objects, state } = finding;
    const id = `${objects.map((at) => idOf(resource, at)).join()} ${finding.says.join()}`;
    const isRepeat = this.#shown.has(id);
    this.#shown.add(id);
    const { says, next, causes } = isRepeat
      ? { says: ['As above.'], next: undefined, causes: [] }
      : finding;

    const [colour, one, many] = VERDICTS[state];
    const verdict = stem.first ? ':' : ` ${objects.length > 1 ? many : one}.`;
    const subject = subjectOf(finding, namespace);
    const indent = stem.rest + (causes.length > 0 ? '│  ' : '   ');
    const [first = '', ...others] = this.wrapped(
      [subject + verdict, ...says.map(shortened)].join(' '),
      indent.length,
    );
    const heading = first.slice(0, printable(subject + verdict).length);
    const isEnd = causes.length === 0 || !stem.first;
    return [
      stem.first +
        this.#paint(isEnd ? ['bold', colour] : 'bold', heading) +
        first.slice(heading.length),
      ...[...others, ...this.#nextStep(next, indent.length)].map((line) => indent + line),
      ...this.#causes(causes, objects[0].namespace ?? namespace, stem.rest),
    ];
  }

  wrapped(text: string, indent = 0): string[] {
    const line = printable(text.replace(/[ \t\r\n]+/g, ' '));
    const { columns } = this.style;
    if (!columns) return [line];
    const width = Math.max(NARROWEST_TEXT, columns - indent);
    return line.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  }

  #causes(causes: readonly Finding[], namespace: string | undefined, stem: string): string[] {
    const shown = causes.slice(-MOST_CAUSES);
    const hidden = causes.length - shown.length;
    return [
      ...(hidden > 0 ? [`${stem}├─ ${counted(hidden, 'more cause')} (see -o json)`] : []),
      ...shown.flatMap((cause, index) => {
        const [first, rest] = index === shown.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
        return this.linesOf(cause, namespace, { first: stem + first, rest: stem + rest });
      }),
    ];
  }

  /** A command has a line of its own and is never broken, so that it can be copied. */
  #nextStep(next: NextStep | undefined, indent: number): string[] {
    if (!next) return [];
    const command = commandOf(next, this.style);
    return [
      ...this.wrapped(`Next: ${next.advice}${command ? ':' : '.'}`, indent),
      ...(command ? [`  ${printable(command)}`] : []),
    ].map((line) => this.#paint('cyan', line));
  }

  #paint(colour: Colour, text: string): string {
    return this.style.hasColour ? styleText(colour, text) : text;
  }
}

function subjectOf({ resource, objects: [at, ...others] }: Finding, namespace?: string): string {
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  const place = at.namespace && at.namespace !== namespace ? ` in ${at.namespace}` : '';
  return labelOf(resource, at) + more + place;
}

function shortened(text: string): string {
  return text.length > LONGEST_SENTENCE ? `${text.slice(0, LONGEST_SENTENCE)}…` : text;
}

/** People will paste it, so a name from the cluster must stay one word in a shell. */
function commandOf({ kubectl }: NextStep, { kubectlFlags = [] }: Style): string | undefined {
  const quoted = (word: string): string =>
    /^[\w.,/:=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
  return kubectl && ['kubectl', ...kubectl, ...kubectlFlags].map(quoted).join(' ');
}
