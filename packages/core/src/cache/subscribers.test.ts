import { expect, it } from '@jest/globals';
import { EVERYTHING } from '../api/shape.js';
import { Subscribers } from './subscribers.js';

it('leaves a listener out only while the cache that it needs is empty', async () => {
  const subscribers = new Subscribers();
  const needed = new Set();
  const heard = [];
  const listener = ({ metadata }) => heard.push(metadata.name);
  await subscribers.add(EVERYTHING, listener, new AbortController().signal, [], needed);
  const add = (name) => subscribers.notifier()({ metadata: { name } });
  add('early');
  needed.add('parent');
  add('wanted');
  needed.clear();
  add('late');
  expect(heard).toEqual(['wanted']);
});
