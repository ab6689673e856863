import { Quantity, type Model } from '@kcm/core';
import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import SemVer from 'semver/classes/semver.js';
import type { Device } from './devices.js';
import { inLibraryDialect } from './dialect.js';

const MOST_PROGRAMS = 256;

type Domains = Map<string, Map<string, unknown>>;

/** The CEL of device selectors. The server has checked each expression's syntax and cost. */
export class DeviceExpressions {
  readonly #programs = new Map<string, ParseResult>();
  readonly #environment = new Environment({ enableOptionalTypes: true })
    .registerVariable('device', 'map<string, dyn>')
    .registerFunction('domainOf(dyn, string): map<string, dyn>', domainOf)
    .registerType('Quantity', { ctor: Quantity, fields: {} })
    .registerFunction('quantity(string): Quantity', (text: string) => Quantity.parse(text))
    .registerFunction('Quantity.add(Quantity): Quantity', (a: Quantity, b: Quantity) => a.plus(b))
    .registerFunction('Quantity.sub(Quantity): Quantity', (a: Quantity, b: Quantity) => a.minus(b))
    .registerType('Semver', { ctor: SemVer, fields: {} })
    .registerFunction('semver(string): Semver', (text: string) => new SemVer(text));

  constructor() {
    this.#order('Quantity', (a: Quantity, b: Quantity) => a.compare(b));
    this.#order('Semver', (a: SemVer, b: SemVer) => a.compare(b));
    for (const part of ['major', 'minor', 'patch'] as const) {
      this.#environment.registerFunction(`Semver.${part}(): int`, (v: SemVer) => BigInt(v[part]));
    }
  }

  /** It throws if the expression fails on this device, or uses a function that is not here. */
  matches(expression: string, driver: string, device: Device): boolean {
    const answer: unknown = this.#programOf(expression)({
      device: {
        driver,
        allowMultipleAllocations: device.allowMultipleAllocations ?? false,
        attributes: byDomain(driver, device.attributes, valueOf),
        capacity: byDomain(driver, device.capacity, ({ value }) => Quantity.parse(value)),
      },
    });
    if (typeof answer !== 'boolean') throw new TypeError('the result is not true or false');
    return answer;
  }

  #programOf(expression: string): ParseResult {
    let program = this.#programs.get(expression);
    if (!program) {
      const parse = (text: string): ParseResult => this.#environment.parse(text);
      program = parse(inLibraryDialect(expression, (text) => parse(text).ast));
      if (this.#programs.size >= MOST_PROGRAMS) this.#programs.clear();
      this.#programs.set(expression, program);
    }
    return program;
  }

  #order<T>(type: string, compare: (a: T, b: T) => number): void {
    const method = (name: string, result: string): string => `${type}.${name}(${type}): ${result}`;
    this.#environment
      .registerOperator(`${type} == ${type}`, (a: T, b: T) => compare(a, b) === 0)
      .registerFunction(method('compareTo', 'int'), (a: T, b: T) => BigInt(compare(a, b)))
      .registerFunction(method('isLessThan', 'bool'), (a: T, b: T) => compare(a, b) < 0)
      .registerFunction(method('isGreaterThan', 'bool'), (a: T, b: T) => compare(a, b) > 0);
  }
}

function domainOf(domains: Domains, name: string): Map<string, unknown> {
  return domains.get(name) ?? new Map<string, unknown>();
}

function valueOf(attribute: Model<'V1DeviceAttribute'>): unknown {
  if (attribute.version !== undefined) return new SemVer(attribute.version);
  if (attribute.int !== undefined) return BigInt(String(attribute.int));
  return attribute.bool ?? attribute.string;
}

/** A name without a domain is in the driver's. */
function byDomain<T>(
  driver: string,
  values: Readonly<Record<string, T>> | undefined,
  convert: (value: T) => unknown,
): Domains {
  const domains: Domains = new Map();
  for (const [name, value] of Object.entries(values ?? {})) {
    const slash = name.indexOf('/');
    const domain = slash < 0 ? driver : name.slice(0, slash);
    domains.set(domain, domainOf(domains, domain).set(name.slice(slash + 1), convert(value)));
  }
  return domains;
}
