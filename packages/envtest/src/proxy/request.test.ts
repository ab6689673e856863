import { expect, it } from '@jest/globals';
import { describeRequest } from './request.js';

it.each([
  ['GET /apis', 'get    '],
  ['GET /api/v1/pods?watch=true', 'watch pods   '],
  ['GET /apis/apps/v1/namespaces/a/deployments', 'list deployments  a '],
  ['PUT /apis/apps/v1/namespaces/a/deployments/b/status', 'update deployments status a b'],
  ['DELETE /api/v1/namespaces/a/pods', 'deletecollection pods  a '],
  ['DELETE /api/v1/namespaces/a', 'delete namespaces   a'],
  ['PUT /api/v1/namespaces/a/finalize', 'update namespaces finalize  a'],
  ['PATCH /apis/rbac.authorization.k8s.io/v1/clusterroles/a%3Ab', 'patch clusterroles   a:b'],
])('reads %s', (line, expected) => {
  const [method, url] = line.split(' ');
  const request = describeRequest({ method, url, headers: {} }, Buffer.alloc(0), 1);
  const { verb, resource, subresource, namespace, name } = request;
  expect([verb, resource, subresource, namespace, name].join(' ')).toBe(expected);
});
