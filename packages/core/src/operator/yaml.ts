import { Document, isScalar, visit } from 'yaml';

/** Objects as one YAML file. Text such as `on` is quoted, since kubectl would read it as a boolean. */
export function toYaml(objects: readonly object[]): string {
  return objects.map(documentOf).join('---\n');
}

function documentOf(object: object): string {
  const document = new Document(object, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString();
}
