// Installs Convoke outside the checkout, from `npm pack` and from git, and runs an example with each.
// Usage: npm run test:package [-- --no-git]
import assert from 'node:assert/strict';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { root } from '../root';
import { bareEnv, build } from '../set-up/program';

build();
const scratch = await mkdtemp(join(tmpdir(), 'convoke-package-'));

async function check(name: string, source: string): Promise<void> {
  const cwd = join(scratch, name);
  await mkdir(cwd);
  await writeFile(join(cwd, 'package.json'), '{"private": true}');
  await execa('npm', ['install', '--no-audit', '--no-fund', source], { cwd });
  const example = 'node_modules/convoke/examples/software';
  const args = [
    'run',
    '--team',
    `${example}/team.yaml`,
    '--task-file',
    `${example}/task.md`,
    '--files',
    `${example}/project`,
    '--out',
    'out',
    '--json',
  ];
  const { stdout } = await execa(join(cwd, 'node_modules/.bin/convoke'), args, {
    cwd,
    env: bareEnv,
    extendEnv: false,
  });
  assert.equal((JSON.parse(stdout) as { status: string }).status, 'completed');
  await execa('npm', ['test'], { cwd: join(cwd, 'out') });
  console.log(`Installed from ${name}, it mended the example project.`);
}

try {
  const { stdout } = await execa(
    'npm',
    ['pack', '--ignore-scripts', '--json', '--pack-destination', scratch],
    { cwd: root },
  );
  const [tarball] = Object.values(JSON.parse(stdout) as Record<string, { filename: string }>);
  assert.ok(tarball, 'npm packed nothing.');
  await check('a tarball', join(scratch, tarball.filename));
  if (!process.argv.includes('--no-git'))
    await check('git', `git+${pathToFileURL(root).href.replace(/\/$/, '')}`);
} finally {
  await rm(scratch, { recursive: true, force: true });
}
