import { Environment, ParseError, type ASTNode } from '@marcbachmann/cel-js';
import { resultOf } from './functions.js';
import {
  BOOL,
  commonType,
  DYN,
  INT,
  listOf,
  mapOf,
  nameOf,
  optionalOf,
  STRING,
  UNSETTLED,
  type Type,
} from './types.js';

/** The type of each variable. */
export type Scope = (name: string) => Type | undefined;

export interface Verdict {
  readonly type: Type;
  /** The first thing that is certainly wrong, and where. */
  readonly fault?: string;
}

const QUANTIFIERS = ['all', 'exists', 'exists_one', 'existsOne'];
const RELATIONS = ['<', '<=', '>', '>=', 'in'];
const LONGEST_FAULT = 200;

// Only its parser is used: its checker refuses what it does not know, which would be false warnings.
const cel = new Environment({ enableOptionalTypes: true });

class Fault extends Error {
  constructor(
    readonly node: ASTNode,
    message: string,
  ) {
    super(message.slice(0, LONGEST_FAULT));
  }
}

export function checkExpression(expression: string, scope: Scope): Verdict {
  try {
    return { type: typeOf(cel.parse(expression).ast, scope) };
  } catch (error) {
    // The apiserver has parsed it, so it is the library that lacks the syntax, or we the stack.
    if (error instanceof ParseError || error instanceof RangeError) return { type: DYN };
    if (!(error instanceof Fault)) throw error;
    const lines = expression.slice(0, error.node.pos).split('\n');
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    return { type: DYN, fault: `${place}: ${error.message}` };
  }
}

function typeOf(node: ASTNode, scope: Scope): Type {
  const typesOf = (nodes: readonly ASTNode[]): Type[] => nodes.map((one) => typeOf(one, scope));
  switch (node.op) {
    case 'value':
      return typeOfLiteral(node.args);
    case 'id':
      return scope(node.args) ?? DYN;
    case '.':
    case '.?': {
      const target = typeOf(node.args[0], scope);
      const field = fieldOf(node, target.kind === 'optional' ? target.of : target, node.args[1]);
      return node.op === '.?' || target.kind === 'optional' ? optionalOf(field) : field;
    }
    case 'list':
      return listOf(typeOfAll(typesOf(node.args)));
    case 'map':
      return mapOf(
        typeOfAll(typesOf(node.args.map(([key]) => key))),
        typeOfAll(typesOf(node.args.map(([, value]) => value))),
      );
    case 'call': {
      const [name, args] = node.args;
      const types = typesOf(args);
      return name === 'has' ? BOOL : call(node, name, types);
    }
    case 'rcall':
      return typeOfMethod(node, scope);
    case '!_':
    case '-_':
      return call(node, node.op.charAt(0), typesOf([node.args]));
    case '==':
    case '!=':
      return isMisgrouped(node.args) ? BOOL : call(node, node.op, typesOf(node.args));
    default:
      return call(node, node.op, typesOf(node.args));
  }
}

/** CEL reads `a == b in c` as `(a == b) in c`, and the library as `a == (b in c)`. */
function isMisgrouped([, right]: readonly [ASTNode, ASTNode]): boolean {
  return RELATIONS.includes(right.op) && !/^\s*\)/.test(right.input.slice(right.end));
}

function typeOfLiteral(value: unknown): Type {
  if (typeof value === 'string') return STRING;
  if (typeof value === 'boolean') return BOOL;
  if (typeof value === 'bigint') return INT;
  if (typeof value === 'number') return { kind: 'double' };
  if (value === null) return { kind: 'null' };
  return { kind: ArrayBuffer.isView(value) ? 'bytes' : 'uint' };
}

function typeOfAll(types: readonly Type[]): Type {
  return types.reduce((a, b) => commonType(a, b) ?? DYN, UNSETTLED);
}

function fieldOf(node: ASTNode, target: Type, name: string): Type {
  if (target.kind === 'dyn') return DYN;
  if (target.kind === 'map') return target.of;
  if (target.kind !== 'object') throw new Fault(node, `${nameOf(target)} has no field '${name}'`);
  const field = target.field(name);
  if (!field) throw new Fault(node, `undefined field '${name}'`);
  return field;
}

function call(node: ASTNode, name: string, args: readonly Type[]): Type {
  const result = resultOf(name, args);
  if (result) return result;
  const applied = `'${name.replace(/^\./, '')}' applied to (${args.map(nameOf).join(', ')})`;
  throw new Fault(node, `found no matching overload for ${applied}`);
}

function typeOfMethod(node: Extract<ASTNode, { op: 'rcall' }>, scope: Scope): Type {
  const [name, receiver, args] = node.args;
  const typesIn = (inner: Scope, from = 0): Type[] =>
    args.slice(from).map((one) => typeOf(one, inner));
  /** The types of the other arguments, where the first ones name variables of these types. */
  const binding = (...types: Type[]): Type[] =>
    typesIn(
      (id) => types.find((_, i) => args[i]?.op === 'id' && args[i].args === id) ?? scope(id),
      types.length,
    );
  const expectBool = (type: Type = BOOL): void => {
    if (commonType(type, BOOL)) return;
    throw new Fault(node, `the condition of '${name}' is ${nameOf(type)}, not bool`);
  };

  // A name that is no variable is a library's, as in `sets.contains(a, b)`.
  if (receiver.op === 'id' && !scope(receiver.args)) {
    return call(node, `${receiver.args}.${name}`, name === 'bind' ? [] : typesIn(scope));
  }
  const target = typeOf(receiver, scope);
  if (QUANTIFIERS.includes(name)) {
    const { single, pair } = loopVariables(node, target);
    expectBool(binding(...(args.length > 2 ? pair : [single]))[0]);
    return BOOL;
  }
  switch (name) {
    case 'filter':
    case 'sortBy': {
      const { single } = loopVariables(node, target);
      const [body] = binding(single);
      if (name === 'filter') expectBool(body);
      return listOf(single);
    }
    case 'map':
    case 'transformList':
    case 'transformMap':
    case 'transformMapEntry': {
      const { single, pair } = loopVariables(node, target);
      const [result = DYN, condition] = binding(...(name === 'map' ? [single] : pair)).reverse();
      expectBool(condition);
      if (name === 'transformMapEntry') return DYN;
      return name === 'transformMap' ? mapOf(pair[0], result) : listOf(result);
    }
    case 'optMap':
    case 'optFlatMap': {
      const [result = DYN] = binding(call(node, '.value', [target]));
      return name === 'optMap' ? optionalOf(result) : result;
    }
    default:
      return call(node, `.${name}`, [target, ...typesIn(scope)]);
  }
}

/** What a macro's variables stand for, when it has one and when it has two. */
function loopVariables(node: ASTNode, range: Type): { single: Type; pair: [Type, Type] } {
  if (range.kind === 'list') return { single: range.of, pair: [INT, range.of] };
  if (range.kind === 'map') return { single: range.key, pair: [range.key, range.of] };
  if (range.kind === 'dyn') return { single: DYN, pair: [DYN, DYN] };
  throw new Fault(node, `${nameOf(range)} is not a list or map to iterate over`);
}
