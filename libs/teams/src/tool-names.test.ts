import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, it } from '@jest/globals';
import { TOOL_NAMES } from './tool-names';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const DEFINED = /defineTool\(\{\s+name: '(\w+)'|_REMOTE = '(\w+)'/g;

it('lets an approval rule name every tool that a service defines', () => {
  const defined = ['libs/agent/src', 'apps/manager/src', 'apps/worker-runner/src']
    .flatMap((folder) =>
      readdirSync(ROOT + folder, { recursive: true }).map((path) => `${ROOT}${folder}/${String(path)}`),
    )
    .filter((path) => /(?<!\.test)\.ts$/.test(path))
    .flatMap((path) =>
      [...readFileSync(path, 'utf8').matchAll(DEFINED)].map(([, name, remote]) => name ?? remote),
    );
  expect([...new Set(defined)].sort()).toEqual(TOOL_NAMES);
});
