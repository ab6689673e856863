// Gives each project its tags, so that a new package needs no configuration of its own.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tagsOf } from './boundaries.js';

export const createNodes = [
  '{packages/*,packages/*/*,apps/*,e2e,tools}/package.json',
  (paths, _options, { workspaceRoot }) =>
    paths.map((path) => {
      const manifest = JSON.parse(readFileSync(join(workspaceRoot, path), 'utf8'));
      const folder = dirname(path);
      return [
        path,
        { projects: { [folder]: { name: manifest.name, tags: tagsOf(folder, manifest) } } },
      ];
    }),
];
