import { rule } from './admission-policy.fixture.js';

const lines = ([text]: TemplateStringsArray) => text.trim().split(/\s*\n\s*/);

/**
 * Policies with the expressions that neither program warns of (`sound`), that both do (`faulty`),
 * and that only Go does (`onlyGo`): either they work, or we cannot check them.
 */
export const CASES = {
  deployments: {
    rules: [rule('apps', 'deployments')],
    sound: lines`
      object.spec.replicas <= 5
      object.spec.replicas < 5.5 && object.spec.replicas > 1u
      object.spec.replicas % 2 == 1 && -object.spec.replicas * 2 / 3 - 1 < 0
      oldObject == null || object.spec.replicas >= oldObject.spec.replicas
      object.spec.selector == oldObject.spec.selector
      object.spec.template.metadata.labels == object.spec.selector.matchLabels
      has(object.metadata.labels) && 'app' in object.metadata.labels
      object.metadata.labels.app == 'a' && has(object.metadata.labels.tier)
      object.metadata.labels['app.kubernetes.io/name'].matches('^[a-z]+$')
      object.metadata.namespace != 'default' && object.metadata.__namespace__ != 'x'
      object.kind == 'Deployment' && object.apiVersion.endsWith('/v1')
      object.metadata.?labels[?'env'].orValue('') in ['dev', 'prod']
      object.metadata.?labels.env.orValue('') != ''
      object.metadata.?annotations['a'].hasValue()
      object.?spec.?replicas.orValue(1) > 0
      object.spec.?paused == optional.of(true)
      object.spec.?replicas.or(oldObject.spec.?replicas).value() == 1
      object.spec.?replicas.optMap(r, r > 1).orValue(true)
      object.spec.?strategy.optFlatMap(s, s.?type).orValue('') == ''
      object.metadata.?labels.orValue({}).all(k, k.size() < 20)
      object.metadata.labels.all(k, v, k != v && v.size() < 20)
      object.metadata.labels.transformMap(k, v, v.size()).all(k, k != '')
      object.metadata.labels.transformList(k, v, k + '=' + v).join(',') != ''
      object.spec.strategy.rollingUpdate.maxSurge == 1 || object.spec.strategy.rollingUpdate.maxSurge == '25%'
      type(object.spec.strategy.rollingUpdate.maxSurge) == string
      object.spec.strategy != null
      (has(object.spec.replicas) ? object.spec.replicas : 1) < 3
      (has(object.metadata.labels) ? object.metadata.labels : {}).size() > 0
      string(object.spec.replicas) + 'x' == object.metadata.name
      int(object.metadata.annotations['max']) >= object.spec.replicas
      double(object.spec.replicas) * 1.5 < 10.0 && uint(object.spec.replicas) != 0u
      bool(object.metadata.labels['on']) && bytes(object.metadata.name).size() > 1
      dyn(object.spec).whatever == 1
      timestamp(object.metadata.creationTimestamp) + duration('1h') > timestamp('2020-01-01T00:00:00Z')
      object.metadata.creationTimestamp < timestamp('2020-01-01T00:00:00Z')
      duration(object.metadata.annotations['ttl']) <= duration('24h')
      object.metadata.ownerReferences.exists_one(o, o.controller)
      object.metadata.name == request.name && request.userInfo.username in object.metadata.labels
      request.userInfo.groups.exists(g, g == object.metadata.labels['team'])
      namespaceObject.metadata.labels['env'] == object.metadata.labels['env']
      authorizer.group('apps').resource('deployments').namespace(object.metadata.namespace).check('create').allowed()
      '%s has %d'.format([object.metadata.name, object.spec.replicas]) != ''
      !format.dns1123Label().validate(object.metadata.name).hasValue()
      isSemver(object.metadata.labels['v']) && semver(object.metadata.labels['v']).major() > 1
      url(object.metadata.annotations['u']).getHost() == object.metadata.name
      sets.contains(object.metadata.finalizers, ['a'])
      object.metadata.name.split('-')[0].lowerAscii().replace('a', 'b').trim().substring(1, 2).indexOf('b') == 0
      object.metadata.finalizers.indexOf('a') < object.metadata.finalizers.size()
      object.metadata.name.findAll('[0-9]+').map(n, int(n)).sum() < 9
      object.kind == object.metadata.name in [true]
      object.spec.paused == (object.metadata.name in ['a'])
      [?object.spec.?replicas].size() == 1
      {'a': object.spec.replicas}['a'] == 1`,
    faulty: lines`
      object.replicas > 1
      object.spec.replica <= 5
      has(object.spec.nonExistent)
      oldObject.spec.template.spec.container.size() > 0
      object.spec.replicas > '1'
      object.spec.replicas == '1'
      object.spec.replicas == 1.0
      object.spec.replicas != null
      object.metadata.labels != null
      object.spec.replicas + 0.5 > 1.0
      object.spec.replicas > duration('1s')
      object.spec.replicas && true
      !object.spec.replicas
      -object.metadata.name == 1
      (object.spec.replicas ? 1 : 2) == 1
      (true ? object.spec.replicas : 'none') == 'none'
      object.spec.paused == 'true'
      object.spec.replicas == (object.metadata.name in ['a'])
      object.spec == 'a'
      object.spec['replicas'] == 1
      size(object.spec) > 0
      size(object.spec.replicas) > 0
      object.spec.replicas.startsWith('1')
      object.metadata.name.startsWith(object.spec.replicas)
      object.metadata.name.first == 'a'
      object.metadata.name + object.spec.replicas == 'a1'
      object.metadata.name in [1, 2]
      'a' in object.metadata.name
      1 in object.metadata.labels
      object.metadata.labels['a'] == 1
      object.metadata.labels.a > 1
      object.metadata.labels[0] == 'a'
      object.metadata.labels.contains('a')
      object.metadata.finalizers.contains('a')
      object.metadata.finalizers['a'] == 'a'
      object.metadata.finalizers == [1]
      object.metadata.labels.all(k, v, v > 1)
      object.metadata.name.all(c, c == 'a')
      object.spec.?replica.orValue(1) > 0
      object.spec.?replicas.orValue('1') == '1'
      object.?spec.replica.hasValue()
      object.spec.replicas.orValue(1) == 1
      object.spec.?replicas.optMap(r, r + 'a').hasValue()
      object.metadata.?labels[?'a'].orValue(1) == 1
      object.spec.replicas == request.name
      object.spec.replicas == namespaceObject.metadata.labels['max']
      request.userInfo.groups.exists(g, g == object.spec.replicas)
      int(object.spec.paused) == 1
      string(object.metadata.labels) == ''
      quantity(object.spec.replicas).isInteger()
      object.metadata.name.split('-')[0] == object.spec.replicas
      sets.contains(object.metadata.name, ['a'])
      sets.contains(object.metadata.finalizer, ['a'])
      '%s'.format([object.metadata.nam]) != ''
      authorizer.group('').resource('pods').namespace(object.namespace).check('get').allowed()`,
    onlyGo: lines`
      object.metadata.creationTimestamp.startsWith('2020')
      '%d'.format([object.metadata.name]) != ''
      [object.metadata.name, object.spec.replicas].size() == 2
      [?object.spec.?replica].size() == 1`,
  },
  pods: {
    rules: [rule('', 'pods')],
    variables: [
      { name: 'containers', expression: 'object.spec.containers' },
      { name: 'images', expression: 'object.spec.containers.map(c, c.image)' },
      { name: 'count', expression: 'size(variables.images)' },
      { name: 'broken', expression: 'object.spec.nothing' },
      { name: 'user', expression: 'object.spec.?securityContext.?runAsUser' },
      { name: 'none', expression: '[]' },
      { name: 'name', expression: 'object.metadata.name' },
    ],
    sound: lines`
      object.spec.containers.all(c, !c.image.endsWith(':latest') && c.image.contains(':'))
      object.spec.containers.all(c, has(c.securityContext) && has(c.securityContext.runAsNonRoot) && c.securityContext.runAsNonRoot)
      object.spec.containers.all(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false)
      object.spec.containers.all(c, c.?securityContext.?capabilities.?drop.orValue([]).exists(d, d.upperAscii() == 'ALL'))
      object.spec.containers.all(c, !has(c.ports) || c.ports.all(p, !has(p.hostPort) || p.hostPort == 0))
      object.spec.containers.all(c, c.ports.all(c, c.containerPort > 1024))
      object.spec.containers.all(object, object.image != '')
      object.spec.containers.all(i, c, i == 0 || c.name != object.spec.containers[0].name)
      object.spec.containers.filter(c, c.name == 'a').map(c, c.image).all(i, i.startsWith('r.io/'))
      object.spec.containers.map(c, c.name).isSorted()
      object.spec.containers.all(c, c.livenessProbe.httpGet.port in [80, 443])
      object.spec.containers.exists(c, ['a/', 'b/'].exists(r, c.image.startsWith(r)))
      object.spec.?initContainers.orValue([]).all(c, c.image != '')
      !has(object.spec.volumes) || object.spec.volumes.all(v, !has(v.hostPath) || !v.hostPath.path.startsWith('/var'))
      object.spec.volumes.all(v, !has(v.emptyDir) || has(v.configMap.name))
      !has(object.spec.hostNetwork) || !object.spec.hostNetwork
      object.spec.tolerations.all(t, t.operator != 'Exists' || t.tolerationSeconds < 300)
      cidr('10.0.0.0/8').containsIP(object.status.podIP) && ip(object.status.podIP).family() == 4
      variables.containers.all(c, c.image != '')
      variables.containers.all(c, c.imag != '')
      variables.images.all(i, i.startsWith('a')) && variables.count < 4
      variables.broken == 1
      (variables.none + [object.metadata.name]).all(x, x == 1)
      (object.spec.containers + object.spec.containers).all(c, c.image != '')
      object.spec.containers.all(c, c.?env.orValue([]).all(e, !has(e.valueFrom) || !has(e.valueFrom.secretKeyRef)))
      object.spec.containers.all(c, c.?securityContext.?seccompProfile.?type.orValue(object.spec.?securityContext.?seccompProfile.?type.orValue('')) in ['RuntimeDefault', 'Localhost'])
      object.spec.containers.all(c, c.?securityContext.?runAsUser != optional.of(0) && c.?workingDir != optional.none())
      object.spec.containers.all(c, (has(c.securityContext) ? c.securityContext : null) != null)
      object.spec.?nodeSelector.orValue({}) == {} && object.spec.?tolerations.orValue([]) != []
      object.metadata.?annotations[?'a'].orValue('').split(',').exists(x, x.trim() in object.spec.containers.map(c, c.name))
      object.spec.containers.all(c, c.image.matches(r'^[a-z]+@sha256:[0-9a-f]{64}$') || c.image.find('[0-9]+') == "1") // why
      object.spec.containers.existsOne(i, c, c.name == 'app') && object.spec.priority != 0x10 && object.spec.priority < 1e3
      object.metadata.labels.transformMapEntry(k, v, {v: k}).size() == object.metadata.labels.size()
      object.spec.containers.map(c, c.ports.size()).max() < 3 && object.spec.containers[?0].name.hasValue()
      object.metadata.managedFields.all(f, has(f.fieldsV1) && f.time.getFullYear() > 2000)
      variables.user.orValue(0) > 0`,
    faulty: lines`
      object.spec.containers.all(c, c.imag != '')
      object.spec.containers.image == 'a'
      object.spec.containers[0].securityContext.runAsRoot == false
      object.spec.containers.all(c, c.image)
      object.spec.containers.filter(c, c.name).size() == 0
      object.spec.containers.filter(c, c.name == 'a')[0].nam == ''
      object.spec.containers.map(c, c.name).exists(n, n > 1)
      object.spec.containers.map(c, c.name, c.image).size() > 0
      object.spec.containers.all(i, c, i == c.name)
      object.spec.containers.all(c, c.ports.all(p, p.containerPort == '80'))
      object.spec.containers.all(c, c.securityContext.capabilities.drop == 'ALL')
      object.spec.containers.join(',') == ''
      object.spec.?initContainers.orValue([]).all(c, c.imag != '')
      (has(object.spec.volumes) ? object.spec.volumes : []).all(v, has(v.hostpath))
      object.spec.securityContext.privileged == true
      object.spec.template.spec.hostPID == false
      'a' in object.spec.containers
      variables.images.all(i, i > 1)
      variables.name == 1`,
    onlyGo: lines`
      object.spec.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)
      object.spec.containers.all(c, quantity(c.resources.requests.cpu).isLessThan(quantity('2')))
      (object.spec.containers + object.spec.initContainers).all(c, c.image != '')
      (object.spec.containers + object.spec.ephemeralContainers).all(c, !has(c.targetContainerName))
      object.spec.containers.all(c, c.livenessProbe != c.readinessProbe)`,
  },
  'several-kinds': {
    rules: [rule('apps', 'deployments', 'daemonsets'), rule('batch', 'jobs')],
    sound: lines`object.spec.template.spec.containers.all(c, c.image != '')`,
    faulty: lines`object.spec.replicas < 5`,
  },
  'other-built-in-kinds': {
    rules: [rule('rbac.authorization.k8s.io', 'rolebindings', 'clusterrolebindings')],
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    sound: lines`
      object.roleRef.name != 'cluster-admin' || object.subjects.all(s, s.namespace in params.data.allowed.split(','))
      params == null || size(object.subjects) <= int(params.data['most'])`,
    faulty: lines`
      object.spec.roleRef.name != ''
      size(object.subjects) <= params.data.most
      params.spec.most > 1`,
  },
  'recursive-schema': {
    rules: [rule('apiextensions.k8s.io', 'customresourcedefinitions')],
    sound: lines`object.spec.versions.all(v, v.schema.openAPIV3Schema.type == 'object')`,
    faulty: lines`object.spec.versions.all(v, v.serve)`,
  },
  'custom-resource': {
    rules: [rule('example.com', 'widgets')],
    paramKind: { apiVersion: 'example.com/v1', kind: 'Widget' },
    sound: lines`
      object.spec.size <= params.spec.size && object.spec.ratio < 1 && object.spec.on
      object.spec.tags.all(t, object.spec.limits[t] > 0)
      object.spec.port == 80 || object.spec.port == 'http'
      object.spec.max__dash__age > 0 && object.spec.namespace == object.spec.__namespace__
      object.metadata.labels['a'] == object.metadata.namespace
      object.spec.inner.kind == object.spec.inner.metadata.name + object.spec.inner.spec.name`,
    faulty: lines`
      object.spec.sise > 1
      object.status.ready == true
      object.spec.ratio == 'a'
      object.spec.limits.a == 'a'
      object.spec.max__dash__age == 'a'
      object.spec.empty.a == 1
      object.spec.inner.spec.nam == ''
      params.spec.tags == 'a'
      params.maxReplicas > 1`,
    onlyGo: lines`
      object.spec.free.a == 1
      object.spec.any.a == 1
      object.spec.note != null`,
  },
  'wildcards-and-subresources': {
    rules: [
      rule('*', 'deployments'),
      { ...rule('apps', 'deployments'), apiVersions: ['*'] },
      rule('apps', '*'),
      rule('apps', 'deployments/scale'),
      rule('example.com', 'unknowns'),
    ],
    sound: lines`object.nothing == 1`,
  },
  'wildcard-beside-a-name': {
    rules: [rule('apps', 'deployments', '*/status')],
    faulty: lines`object.nothing == 1`,
  },
  'unknown-parameters': {
    rules: [rule('', 'services')],
    paramKind: { apiVersion: 'example.com/v1', kind: 'Unknown' },
    sound: lines`object.spec.type != 'NodePort' && object.spec.ports.all(p, p.targetPort != 22)`,
    faulty: lines`object.spec.typ == params.type`,
    onlyGo: lines`object.spec.type == params.type`,
  },
};
