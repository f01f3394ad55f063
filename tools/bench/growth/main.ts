// Measures how memory, storage and pages grow from the usual size to ten times that. Exits with 1 if a target is missed.
// Usage: npm run bench:growth [-- files | storage | pages | repository]. The last is slow, and runs only if it is named.
import { spawnSync } from 'node:child_process';
import { root } from '../../root';
import { build } from '../../set-up/program';
import { pages, repository, storage } from './measure';

build();

const files = () =>
  spawnSync('npm', ['run', '--silent', 'bench:files', '--', '--store=folder', '--way=cli,api,slack'], {
    cwd: root,
    stdio: 'inherit',
  }).status === 0;
const rows: Record<string, () => boolean | Promise<boolean>> = { files, storage, pages, repository };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ['files', 'storage', 'pages'];
const unknown = chosen.find((name) => !Object.hasOwn(rows, name));
if (unknown) {
  console.error(`There is no row "${unknown}". Choose from: ${Object.keys(rows).join(', ')}.`);
  process.exit(2);
}
for (const name of chosen) if (!(await rows[name]?.())) process.exitCode = 1;
