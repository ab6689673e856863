// Turns a released declaration into code that compiles only if today's can stand in for it. The names
// inside a declaration mean today's types, so each is judged alone and a break is reported once.
import ts from 'typescript';
import { nameOf, type Direction } from './record.js';

export interface Claim {
  /** Such as `Client.get`. */
  readonly subject: string;
  /** One block of statements. Today's exports are in scope by their names. */
  readonly code: string;
}

type Shape = ts.ClassDeclaration | ts.InterfaceDeclaration | ts.TypeAliasDeclaration;
type Member = ts.ClassElement | ts.TypeElement;

/** The compiler cannot compare recursive conditional types in general, so these are compared for one set of arguments. */
const SAMPLES: Readonly<Record<string, string>> = {
  Model: "<'V1Pod'>",
  Projected:
    "<Pod, 'spec.nodeName' | 'metadata.labels[a]' | 'status.conditions[type=Ready].status'>",
};

export function claimsAbout(statement: ts.Statement, directions: readonly Direction[]): Claim[] {
  const subject = nameOf(statement);
  if (ts.isFunctionDeclaration(statement)) {
    return [{ subject, code: `const _: ${functionType(statement)} = ${subject};` }];
  }
  if (ts.isVariableStatement(statement)) {
    const [{ type, initializer } = {}] = statement.declarationList.declarations;
    return [{ subject, code: `const _: ${textOf(type ?? initializer)} = ${subject};` }];
  }
  const shape = statement as Shape;
  const { parameters, now, released } = generics(shape);
  const holds = (from: string, to: string, value = 'it'): Claim => ({
    subject,
    code: `${ts.isClassDeclaration(shape) ? '' : shape.getText().replace(` ${subject}`, ' Released')}
      function _${parameters}(it: ${from}): ${to} { return ${value}; }`,
  });
  const isReceived = directions.includes('received');
  const claims = directions.includes('supplied') ? [holds(released, now)] : [];
  if (ts.isTypeAliasDeclaration(shape))
    return isReceived ? [...claims, holds(now, released)] : claims;
  const members: readonly Member[] = shape.members;
  if (members.length > 0 && members.every(isBrand)) return [];
  const isValue = ts.isClassDeclaration(shape) && !has(shape, ts.ModifierFlags.Abstract);
  if (isValue) claims.push({ subject, code: `void ${subject};` });

  for (const base of shape.heritageClauses?.flatMap(({ types }) => types) ?? []) {
    claims.push(
      isReceived ? holds(now, base.getText()) : holds(`keyof ${base.getText()}`, `keyof ${now}`),
    );
  }
  for (const member of members.filter(isPublic)) {
    if (ts.isConstructorDeclaration(member) && isValue) {
      const type = `new ${parameters}(${listOf(member.parameters)}) => unknown`;
      claims.push({ subject: `new ${subject}`, code: `const _: ${type} = ${subject};` });
    } else if (member.name) {
      const name = member.name.getText();
      const owner = has(member, ts.ModifierFlags.Static) ? subject : 'it';
      const access = ts.isIdentifier(member.name)
        ? `.${name}`
        : `[${name.replace(/^\[(.*)\]$/, '$1')}]`;
      const claim = holds(now, isReceived ? typeOf(member) : 'unknown', owner + access);
      claims.push({ ...claim, subject: subject + access });
    }
  }
  return claims;
}

function generics(shape: Shape): { parameters: string; now: string; released: string } {
  const names = shape.typeParameters?.map(({ name }) => name.text).join();
  const applied = SAMPLES[nameOf(shape)] ?? (names ? `<${names}>` : '');
  const parameters = names
    ? `<${listOf(shape.typeParameters)}>`.replaceAll(/(?<=<|, )(in |out )+/g, '')
    : '';
  return { parameters, now: nameOf(shape) + applied, released: `Released${applied}` };
}

/** A member whose key is a symbol that users cannot name. */
function isBrand({ name }: Member): boolean {
  return name !== undefined && ts.isComputedPropertyName(name) && ts.isIdentifier(name.expression);
}

function isPublic(member: Member): boolean {
  return !isBrand(member) && !has(member, ts.ModifierFlags.NonPublicAccessibilityModifier);
}

function has(member: ts.Declaration, flags: ts.ModifierFlags): boolean {
  return (ts.getCombinedModifierFlags(member) & flags) !== 0;
}

/** A method becomes a function type, since the compiler lets a method's parameters narrow. */
function typeOf(member: Member): string {
  const { type, initializer, questionToken } = member as ts.PropertyDeclaration;
  const isMethod = ts.isMethodDeclaration(member) || ts.isMethodSignature(member);
  const text = isMethod ? functionType(member) : textOf(type ?? initializer);
  return questionToken ? `(${text}) | undefined` : text;
}

function functionType({ typeParameters, parameters, type }: ts.SignatureDeclaration): string {
  return `${typeParameters ? `<${listOf(typeParameters)}>` : ''}(${listOf(parameters)}) => ${textOf(type)}`;
}

function listOf(nodes: readonly ts.Node[] = []): string {
  return nodes.map(textOf).join(', ');
}

function textOf(node: ts.Node | undefined): string {
  return node?.getText() ?? 'unknown';
}
