import { dirname, resolve } from 'node:path';
import {
  isCollection,
  isNode,
  isScalar,
  LineCounter,
  parseDocument,
  visit,
  type Document,
} from 'yaml';
import { isRecord, own } from '../api/values.js';
import { asKubectlReads } from '../api/yaml-scalars.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Material } from './cluster-config.js';
import { ConfigError } from './errors.js';

const MOST_ALIAS_USES = 10_000;
const MOST_ANCESTORS = 200;

/** A mapping in a kubeconfig, read with errors that say where. They never quote a value. */
export class Section {
  constructor(
    private readonly values: Record<string, unknown>,
    private readonly where: string,
    /** What relative paths start from. */
    readonly directory: string,
  ) {}

  /** @param file Where the text came from, if from a file. */
  static parse(text: string, file?: string): Section {
    const where = file === undefined ? 'kubeconfig' : `kubeconfig ${file}`;
    const lineCounter = new LineCounter();
    const document = documentOf(text, lineCounter, where);
    const error = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
    if (error) {
      const { line } = lineCounter.linePos(error.pos[0]);
      const problem = error.code.toLowerCase().replaceAll('_', ' ');
      throw new ConfigError(`${where}: line ${line} is not valid YAML or JSON (${problem})`);
    }
    let values: unknown;
    try {
      checkStructure(document);
      keepSpelling(document);
      values = document.toJS({ maxAliasCount: MOST_ALIAS_USES }) ?? {};
    } catch (cause) {
      throw new ConfigError(`${where}: ${messageOf(cause)}`, { cause });
    }
    if (!isRecord(values)) throw new ConfigError(`${where}: expected clusters, users and contexts`);
    return new Section(values, where, file === undefined ? resolve() : dirname(resolve(file)));
  }

  get keys(): string[] {
    return Object.keys(this.values);
  }

  error(problem: string): ConfigError {
    return new ConfigError(`${this.where}: ${problem}`);
  }

  /** An empty value counts as absent, as it does for kubectl. */
  text(key: string): string | undefined {
    const value = own(this.values, key) ?? '';
    if (typeof value === 'object') throw this.error(`${key} must be text`);
    return (value as string | number | boolean).toString() || undefined;
  }

  /** A value of any type, for passing on. */
  value(key: string): unknown {
    return own(this.values, key);
  }

  flag(key: string): boolean {
    const value = this.text(key) ?? 'false';
    if (/^(true|y|yes|on)$/i.test(value)) return true;
    if (/^(false|n|no|off)$/i.test(value)) return false;
    throw this.error(`${key} must be true or false`);
  }

  texts(key: string): string[] {
    return this.#list(key).map((item) => {
      if (item === null) return '';
      if (typeof item === 'object') throw this.error(`${key} must be a list of text`);
      return (item as string | number | boolean).toString();
    });
  }

  section(key: string, name?: string): Section | undefined {
    const value = own(this.values, key);
    if (value == null) return undefined;
    if (!isRecord(value)) throw this.error(`${key} must be a mapping`);
    const label = name === undefined ? key : `${key} ${JSON.stringify(name)}`;
    return new Section(value, `${this.where}, ${label}`, this.directory);
  }

  sections(key: string): Section[] {
    return this.#list(key).flatMap((item) => {
      if (item === null) return [];
      if (!isRecord(item)) throw this.error(`each entry of ${key} must be a mapping`);
      return new Section(item, this.where, this.directory);
    });
  }

  file(key: string): { file: string } | undefined {
    const path = this.text(key);
    return path === undefined ? undefined : { file: resolve(this.directory, path) };
  }

  /** PEM from `<key>-data`, or else from the file at `<key>`. */
  pem(key: string): Material | undefined {
    const data = this.text(`${key}-data`);
    if (data === undefined) return this.file(key);
    const text = Buffer.from(data, 'base64').toString();
    if (!text.includes('-----BEGIN')) throw this.error(`${key}-data is not base64-encoded PEM`);
    return { text };
  }

  #list(key: string): unknown[] {
    const value = own(this.values, key) ?? [];
    if (!Array.isArray(value)) throw this.error(`${key} must be a list`);
    return value;
  }
}

function documentOf(text: string, lineCounter: LineCounter, where: string): Document {
  try {
    return parseDocument(text.replace(/\r\n?/g, '\n'), {
      version: '1.1',
      customTags: asKubectlReads,
      uniqueKeys: false,
      lineCounter,
      prettyErrors: false,
      logLevel: 'error',
    });
  } catch (error) {
    // The library lists every other fault in the document, but overflows the stack on deep nesting.
    if (error instanceof RangeError) throw new ConfigError(`${where}: it is nested too deep`);
    throw error;
  }
}

/** Refuses what YAML allows and JSON cannot hold, as kubectl does, and what would overflow the stack. */
function checkStructure(document: Document): void {
  visit(document, {
    Collection(_, _collection, ancestors) {
      if (ancestors.length > MOST_ANCESTORS) throw new Error('it is nested too deep');
    },
    Pair(_, { key }) {
      if (isCollection(key)) throw new Error('a key is a list or a mapping');
    },
    Alias(_, alias, ancestors) {
      const namesakes = ancestors.filter((node) => isNode(node) && node.anchor === alias.source);
      if (namesakes.some((node) => node === alias.resolve(document))) {
        throw new Error('an anchor contains an alias of itself');
      }
    },
  });
}

/** A token of `0123` or an argument of `yes` is text. Only an extension holds values of other types. */
function keepSpelling(document: Document): void {
  visit(document, {
    Pair: (_, { key }) => (isScalar(key) && key.value === 'extension' ? visit.SKIP : undefined),
    Scalar(_, scalar) {
      const isTyped = ['number', 'bigint', 'boolean'].includes(typeof scalar.value);
      if (isTyped) scalar.value = scalar.source;
    },
  });
}
