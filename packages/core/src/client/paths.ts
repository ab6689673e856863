import type { ResourceNames } from '../api/resource.js';

/** A URL's parameters. Those that are empty or `undefined` are left out. */
export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface Location {
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

/** The URL path of a collection, an object or its subresource. Every name stays one segment. */
export function pathOf(resource: Omit<ResourceNames, 'kind'>, location: Location = {}): string {
  const { group, version, plural, namespaced } = resource;
  const { namespace, name, subresource } = location;
  if (namespaced && name !== undefined && !namespace) {
    throw new TypeError(`${plural} ${JSON.stringify(name)} needs a namespace`);
  }
  const segments = group === '' ? ['api', version] : ['apis', group, version];
  if (namespaced && namespace !== undefined) segments.push('namespaces', namespace);
  segments.push(plural);
  if (name !== undefined) segments.push(name);
  if (subresource !== undefined) segments.push(subresource);
  return `/${segments.map(escaped).join('/')}`;
}

/** Whether an object could have this name. Any other would address something else. */
export function isAddressable(name: string): boolean {
  return name !== '' && name !== '.' && name !== '..' && !/[/%]/.test(name);
}

function escaped(segment: string): string {
  if (!isAddressable(segment)) throw new TypeError(`${JSON.stringify(segment)} cannot be a name`);
  return encodeURIComponent(segment);
}

export function withQuery(path: string, query: Query): string {
  let text = '';
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== '') text += `&${name}=${encodeURIComponent(value)}`;
  }
  return text === '' ? path : `${path}?${text.slice(1)}`;
}

/** The field selector for one name. */
export function namedSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
}
