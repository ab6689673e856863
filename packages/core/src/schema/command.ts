import { buffer } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { parseAllDocuments } from 'yaml';
import type { CustomResourceDefinition } from '../api/built-in.js';
import { isRecord } from '../api/values.js';
import { asKubectlReads } from '../api/yaml-scalars.js';
import { printable } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { decodeText, readTextFile } from '../transport/cluster-config.js';
import { resourceModule } from './resource-module.js';

const USAGE = `Usage: kcm-resource [--api-version v1] FILE... > resources.ts

Prints a TypeScript module with a typed resource for each CustomResourceDefinition in
the files, which are YAML or JSON. The file - is standard input.

  --api-version   The version to take. Default: the one that is stored.
`;

interface Streams {
  readonly stdin: NodeJS.ReadableStream;
  readonly stdout: { write(text: string): unknown };
  readonly stderr: { write(text: string): unknown };
}

/** The command `kcm-resource`. It resolves to the exit code. */
export async function resourceCommand(args: string[], streams: Streams): Promise<number> {
  try {
    const { values, positionals: files } = parseArgs({
      args,
      allowPositionals: true,
      options: { 'api-version': { type: 'string' }, help: { type: 'boolean', short: 'h' } },
    });
    if (values.help || files.length === 0) {
      streams[values.help ? 'stdout' : 'stderr'].write(USAGE);
      return values.help ? 0 : 2;
    }
    const definitions: CustomResourceDefinition[] = [];
    for (const file of files) {
      const text =
        file === '-'
          ? decodeText(await buffer(streams.stdin))
          : await readTextFile(file, 'the file');
      definitions.push(...definitionsIn(text, file));
    }
    if (definitions.length === 0) {
      throw new Error(`there is no CustomResourceDefinition in ${files.join(' or ')}`);
    }
    streams.stdout.write(resourceModule(definitions, values['api-version']));
    return 0;
  } catch (error) {
    streams.stderr.write(`kcm-resource: ${printable(messageOf(error))}\n`);
    return 1;
  }
}

/** Other objects are passed over, so that a program's whole manifest will do. */
function definitionsIn(text: string, file: string): CustomResourceDefinition[] {
  const options = { version: '1.1', customTags: asKubectlReads } as const;
  return parseAllDocuments(text, options)
    .flatMap((document) => {
      const [error] = document.errors;
      if (error) throw new Error(`${file}: ${error.message.replace(/:?\n[^]*/, '')}`);
      const value = document.toJS() as unknown;
      return isRecord(value) && Array.isArray(value.items) ? (value.items as unknown[]) : [value];
    })
    .filter(
      (one): one is CustomResourceDefinition =>
        isRecord(one) && one.kind === 'CustomResourceDefinition',
    );
}
