import { commonType, DYN, listOf, optionalOf, type Scalar, type Type } from './types.js';

const NUMBERS = ['int', 'uint', 'double'];
const ORDERED = ['bool', 'string', 'bytes', 'timestamp', 'duration'];
const each = (types: string[], overload: string): string[] =>
  types.map((type) => overload.replaceAll('T', type));

/**
 * The operators and functions that are checked, as `parameters -> result`. A method begins with a
 * dot, and its receiver is its first parameter. `A` and `B` stand for any type. An entry must have
 * every overload that Kubernetes has with that many parameters, or a sound call would be warned of.
 */
const OVERLOADS: Record<string, string[]> = {
  '== !=': ['A A -> bool'],
  '< <= > >=': [
    ...NUMBERS.flatMap((left) => each(NUMBERS, `${left} T -> bool`)),
    ...each(ORDERED, 'T T -> bool'),
  ],
  '&& ||': ['bool bool -> bool'],
  '!': ['bool -> bool'],
  '?:': ['bool A A -> A'],
  '+': [
    ...each([...NUMBERS, 'string', 'bytes', 'duration', 'list:A'], 'T T -> T'),
    'timestamp duration -> timestamp',
    'duration timestamp -> timestamp',
  ],
  '-': [
    ...each(['int', 'double'], 'T -> T'),
    ...each([...NUMBERS, 'duration'], 'T T -> T'),
    'timestamp duration -> timestamp',
    'timestamp timestamp -> duration',
  ],
  '* /': each(NUMBERS, 'T T -> T'),
  '%': each(['int', 'uint'], 'T T -> T'),
  in: ['A list:A -> bool', 'A map:A:B -> bool'],
  '[]': [
    'list:A int -> A',
    'map:A:B A -> B',
    'optional:list:A int -> optional:A',
    'optional:map:A:B A -> optional:B',
  ],
  '[?]': [
    ...each(['list:A', 'optional:list:A'], 'T int -> optional:A'),
    ...each(['map:A:B', 'optional:map:A:B'], 'T A -> optional:B'),
  ],

  'size .size': each(['string', 'bytes', 'list:A', 'map:A:B'], 'T -> int'),
  int: each([...NUMBERS, 'string', 'timestamp', 'duration'], 'T -> int'),
  uint: each([...NUMBERS, 'string'], 'T -> uint'),
  double: each([...NUMBERS, 'string'], 'T -> double'),
  string: each([...NUMBERS, ...ORDERED], 'T -> string'),
  bool: each(['bool', 'string'], 'T -> bool'),
  bytes: each(['bytes', 'string'], 'T -> bytes'),
  timestamp: each(['timestamp', 'string', 'int'], 'T -> timestamp'),
  duration: each(['duration', 'string', 'int'], 'T -> duration'),
  'quantity url ip cidr semver': ['string -> dyn'],
  'isQuantity isURL isIP isCIDR isSemver': ['string -> bool'],

  'matches .matches .contains .startsWith .endsWith': ['string string -> bool'],
  '.lowerAscii .upperAscii .trim': ['string -> string'],
  '.charAt': ['string int -> string'],
  '.substring': ['string int -> string', 'string int int -> string'],
  '.replace': ['string string string -> string', 'string string string int -> string'],
  '.split .findAll': ['string string -> list:string', 'string string int -> list:string'],
  '.find': ['string string -> string'],
  '.format': ['string list:A -> string'],
  '.join': ['list:string -> string', 'list:string string -> string'],
  '.indexOf .lastIndexOf': ['string string -> int', 'string string int -> int', 'list:A A -> int'],

  '.isSorted': ['list:A -> bool'],
  '.sum .min .max': ['list:A -> A'],
  'sets.contains sets.equivalent sets.intersects': ['list:A list:A -> bool'],

  'optional.of optional.ofNonZeroValue': ['A -> optional:A'],
  '.hasValue': ['optional:A -> bool'],
  '.value': ['optional:A -> A'],
  '.or': ['optional:A optional:A -> optional:A'],
  '.orValue': ['optional:A A -> A'],
};

/** A type in prefix form: `map:A:B` is `['map', 'A', 'B']`. */
type Pattern = readonly string[];
type Bindings = Map<string, Type>;

const overloadsByName = new Map(
  Object.entries(OVERLOADS).flatMap(([names, texts]) => {
    const overloads = texts.map((text) => {
      const words = text.split(' ').map((word): Pattern => word.split(':'));
      return { parameters: words.slice(0, -2), result: words.at(-1) ?? [] };
    });
    return names.split(' ').map((name) => [name, overloads] as const);
  }),
);

/** What a call gives, or `undefined` if it takes no such arguments. A function that is not listed takes any. */
export function resultOf(name: string, args: readonly Type[]): Type | undefined {
  const overloads = overloadsByName
    .get(name)
    ?.filter(({ parameters }) => parameters.length === args.length);
  if (!overloads?.length) return DYN;
  const results = overloads.flatMap(({ parameters, result }) => {
    const bindings: Bindings = new Map();
    const fits = args.every((type, i) => bind(parameters[i] ?? [], type, bindings));
    return fits ? [build(result, bindings)] : [];
  });
  return results.length > 0 ? results.reduce((a, b) => commonType(a, b) ?? DYN) : undefined;
}

function bind([head = '', ...rest]: Pattern, type: Type, bindings: Bindings): boolean {
  if (head === 'A' || head === 'B') {
    const common = commonType(bindings.get(head) ?? type, type);
    if (common) bindings.set(head, common);
    return common !== undefined;
  }
  if (type.kind === 'dyn') return rest.every((word) => bind([word], DYN, bindings));
  if (type.kind !== head) return false;
  if (type.kind === 'map') {
    return bind(rest.slice(0, 1), type.key, bindings) && bind(rest.slice(1), type.of, bindings);
  }
  return !('of' in type) || bind(rest, type.of, bindings);
}

function build([head = '', ...rest]: Pattern, bindings: Bindings): Type {
  if (head === 'list') return listOf(build(rest, bindings));
  if (head === 'optional') return optionalOf(build(rest, bindings));
  return bindings.get(head) ?? { kind: head as Scalar | 'dyn' };
}
