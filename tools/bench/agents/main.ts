// Measures what Convoke adds to an outside agent's work, beside the same agent run bare. For Linux.
// Usage: npm run bench:agents [-- first-byte memory task]. It exits with 1 if a target is missed.
import { build } from '../../set-up/program';
import { withServer } from '../../set-up/server';
import { measureFirstByte, measureMemory } from './proxy';
import { startQuickModel } from './quick-model';
import { measureTasks } from './task';

const PARTS = new Map<string, (modelUrl: string) => Promise<boolean>>([
  ['first-byte', (url) => withServer([], (server) => measureFirstByte(server, url))],
  ['memory', measureMemory],
  ['task', () => withServer([], measureTasks)],
]);

const parts = (process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()]).map((name) => {
  const part = PARTS.get(name);
  if (!part) throw new Error(`There is no part "${name}". Choose from ${[...PARTS.keys()].join(', ')}.`);
  return part;
});

build();

const model = await startQuickModel();
try {
  for (const part of parts) {
    if (!(await part(`${model.url}/v1`))) process.exitCode = 1;
    console.log();
  }
} finally {
  await model.stop();
}
