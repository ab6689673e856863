import type { Model } from '../api/model.js';
import { shapeOf, type Shape } from '../api/shape.js';
import { own } from '../api/values.js';
import type { Structural } from './structural.js';

/** A column of `kubectl get`: a field's path as `select` takes it, alone or with more. */
export type Column<Path extends string = string> =
  | Path
  | {
      readonly path: Path;
      readonly description?: string;
      /** Shown only with `-o wide`. Default: false. */
      readonly isWide?: boolean;
    };

/** The printer columns, each with the type of its field. Declaring any takes away the server's Age, so it is added. */
export function printerColumns(
  columns: Readonly<Record<string, Column>>,
  root: Structural,
): Model<'V1CustomResourceColumnDefinition'>[] {
  const all = { ...columns, Age: columns.Age ?? 'metadata.creationTimestamp' };
  return Object.entries(all).map(([name, column]) => {
    const { path, description, isWide } = typeof column === 'string' ? { path: column } : column;
    const { jsonPath, field } = follow(path, root);
    const isTime = field?.format === 'date-time' || /^metadata\.\w+Timestamp$/.test(path);
    const scalar = ['integer', 'number', 'boolean'].find((type) => type === field?.type);
    return {
      name,
      type: isTime ? 'date' : (scalar ?? 'string'),
      jsonPath,
      ...(description !== undefined && { description }),
      ...(isWide && { priority: 1 }),
    };
  });
}

/** A path as JSONPath, and the schema at its end where that is known. */
export function follow(path: string, root: Structural): { jsonPath: string; field?: Structural } {
  let jsonPath = '';
  let field: Structural | undefined = root;
  for (let shape: Shape = shapeOf([path]); shape.fields;) {
    // A filter's own field is selected too, after the one that the path leads to.
    const [[name, inner]] = [...shape.fields] as [[string, Shape]];
    const rest: Structural['additionalProperties'] = field?.additionalProperties;
    const next: Structural | undefined =
      own(field?.properties, name) ?? (typeof rest === 'object' ? rest : undefined);
    if (!next && field?.properties && !field['x-kubernetes-preserve-unknown-fields']) {
      throw new TypeError(`no such field: ${path}`);
    }
    jsonPath += `.${name.replaceAll('.', '\\.')}`;
    const { where, fields } = inner;
    if (where) jsonPath += `[?(@.${where.field}==${JSON.stringify(where.values[0])})]`;
    else if (fields && next?.items) jsonPath += '[*]';
    field = fields ? (next?.items ?? next) : next;
    shape = inner;
  }
  return { jsonPath, field };
}
