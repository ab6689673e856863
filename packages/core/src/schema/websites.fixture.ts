import {
  conditions,
  defineCustomResource,
  intOrString,
  listMap,
  preserved,
  withRules,
  z,
} from './index.js';

const Limit = z.object({ most: z.int32().default(3) }).meta({ id: 'Limit' });

export const Websites = defineCustomResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Website',
  plural: 'websites',
  shortNames: ['site'],
  spec: withRules(
    z.object({
      image: z.string().min(1).describe('What serves it. */ is only text.'),
      replicas: z.int32().min(0).default(1),
      tier: z.enum(['free', 'paid']).default('free'),
      host: withRules(z.string(), { rule: 'self == oldSelf', message: 'it is fixed' }).optional(),
      port: intOrString().optional(),
      owner: z.email().optional(),
      home: z.url().optional(),
      id: z.uuid().optional(),
      since: z.iso.datetime().optional(),
      path: z
        .string()
        .startsWith('/')
        .regex(/^[/a-z]+$/)
        .optional(),
      ratio: z.number().gt(0).lt(1).optional(),
      note: z.string().nullable().optional(),
      level: z.union([z.literal(1), z.literal(2)]).optional(),
      env: z.record(z.string(), z.string()).optional(),
      routes: listMap(z.strictObject({ name: z.string() }), 'name').optional(),
      extra: preserved().optional(),
      anything: z.unknown().optional(),
      retries: Limit.prefault({}),
      redirects: Limit.optional(),
      secretName: z.string().optional(),
    }),
    { rule: "self.tier == 'paid' || self.replicas <= 5", message: 'a free site has at most 5' },
  ),
  status: z.object({
    replicas: z.int32().optional(),
    selector: z.string().optional(),
    conditions: conditions().optional(),
  }),
  rules: [{ rule: "self.metadata.name != 'www'", message: 'www is taken' }],
  scale: { spec: 'spec.replicas', status: 'status.replicas', selector: 'status.selector' },
  columns: {
    Replicas: 'spec.replicas',
    Ready: 'status.conditions[type=Ready].status',
    Team: { path: 'metadata.labels[example.com/team]', isWide: true },
  },
});
