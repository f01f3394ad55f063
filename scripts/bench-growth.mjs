// Measures how memory, storage and pages grow from the usual size to ten times that. Exits with 1 if a target is missed.
// Usage: npm run bench:growth [-- files | storage | pages]
import { spawnSync } from 'node:child_process';
import { root, setUp } from './set-up.mjs';

setUp();
const { importSource } = await import('./bundle.mjs');
const { pages, storage } = await importSource('test/bench/growth/index.ts');

const files = () =>
  spawnSync('npm', ['run', '--silent', 'bench:files'], { cwd: root, stdio: 'inherit' }).status === 0;
const rows = { files, storage, pages };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(rows);
const unknown = chosen.find((name) => !Object.hasOwn(rows, name));
if (unknown) {
  console.error(`There is no row "${unknown}". Choose from: ${Object.keys(rows).join(', ')}.`);
  process.exit(2);
}
for (const name of chosen) if (!(await rows[name]())) process.exitCode = 1;
