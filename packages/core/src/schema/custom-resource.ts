import type { z } from 'zod';
import type { CustomResourceDefinition } from '../api/built-in.js';
import type { DeepReadonly, Draft, Whole } from '../api/model.js';
import type { FieldPath } from '../api/projection.js';
import { defineResource, type Drafted, type Resource } from '../api/resource.js';
import { follow, printerColumns, type Column } from './columns.js';
import type { ValidationRule } from './fields.js';
import { structuralSchema, type Structural } from './structural.js';

/** The fields of a custom resource. Whoever creates one leaves the status out. */
export type CustomBody<Spec, Status> = DeepReadonly<
  (undefined extends Spec ? { spec?: Spec } : { spec: Spec }) &
    ([Status] extends [never] ? unknown : { status?: Status })
>;

/** What `defineCustomResource` takes. `Path` is the fields that `scale` and `columns` may name. */
export interface CustomResourceSpec<Spec, Status, Path extends string = string> {
  /** A domain of yours, such as `example.com`. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  /** Default: true. */
  readonly namespaced?: boolean;
  readonly shortNames?: readonly string[];
  /** Such as `all`, for `kubectl get all`. */
  readonly categories?: readonly string[];
  /** What `kubectl explain` says of the kind. */
  readonly description?: string;
  readonly spec: Spec;
  /** Turns on the status subresource. */
  readonly status?: Status;
  /** CEL rules in which `self` is the whole object. */
  readonly rules?: readonly ValidationRule[];
  /** Turns on the scale subresource: the fields with the wanted and the present replicas, and the pods' selector as text. */
  readonly scale?: { readonly spec: Path; readonly status: Path; readonly selector?: Path };
  /** The columns of `kubectl get`, by their headings. Age follows them. */
  readonly columns?: Readonly<Record<string, Column<Path>>>;
}

/** A resource that knows its own definition. A draft of it may leave out the fields that have defaults. */
export interface CustomResource<Body, Input = Body>
  extends Resource<Whole<Body>>, Drafted<Draft<Whole<Input>>> {
  /** The CustomResourceDefinition to install, as a manifest. */
  readonly definition: Draft<CustomResourceDefinition> & {
    readonly apiVersion: string;
    readonly kind: string;
    readonly metadata: { readonly name: string };
  };
}

/**
 * Declares a custom resource once, for its type, its views and its CustomResourceDefinition. The
 * apiserver does all checking and defaulting, so a schema that it could not enforce throws a `TypeError`.
 */
export function defineCustomResource<
  Spec extends z.ZodType,
  Status extends z.ZodType = z.ZodNever,
  const Path extends string = never,
>(
  declared: CustomResourceSpec<Spec, Status, Path> &
    NoInfer<
      CustomResourceSpec<
        unknown,
        unknown,
        FieldPath<Whole<CustomBody<z.output<Spec>, z.output<Status>>>, Path>
      >
    >,
): CustomResource<
  CustomBody<z.output<Spec>, z.output<Status>>,
  CustomBody<z.input<Spec>, z.input<Status>>
> {
  const { namespaced = true } = declared;
  return {
    ...defineResource<CustomBody<z.output<Spec>, z.output<Status>>>({ ...declared, namespaced }),
    definition: definitionOf({ ...declared, namespaced }),
  };
}

type AnySpec = CustomResourceSpec<z.ZodType, z.ZodType>;

function definitionOf(declared: AnySpec): CustomResource<unknown>['definition'] {
  const { group, version, kind, plural, shortNames, categories, status, scale, columns } = declared;
  const root = rootSchema(declared);
  const pathTo = (path: string): string => follow(path, root).jsonPath;
  const subresources = {
    ...(status && { status: {} }),
    ...(scale && {
      scale: {
        specReplicasPath: pathTo(scale.spec),
        statusReplicasPath: pathTo(scale.status),
        ...(scale.selector !== undefined && { labelSelectorPath: pathTo(scale.selector) }),
      },
    }),
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: declared.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural, ...(shortNames && { shortNames }), ...(categories && { categories }) },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          schema: { openAPIV3Schema: root },
          ...((status ?? scale) && { subresources }),
          ...(columns && { additionalPrinterColumns: printerColumns(columns, root) }),
        },
      ],
    },
  };
}

function rootSchema({ kind, description, spec, status, rules }: AnySpec): Structural {
  return {
    type: 'object',
    ...(description !== undefined && { description }),
    ...(spec._zod.optin === undefined && { required: ['spec'] }),
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: structuralSchema(spec, `${kind}.spec`),
      ...(status && { status: structuralSchema(status, `${kind}.status`) }),
    },
    ...(rules && { 'x-kubernetes-validations': rules }),
  };
}
