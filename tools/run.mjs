// Compiles a tool and runs it. Usage: node tools/run.mjs [--no-install] FILE [ARGUMENT...]
// This is plain JavaScript because it runs before any package is installed, on a Node that reads no TypeScript.
import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// npm runs the build in the middle of its own install, which another install would wreck.
const mayInstall = process.argv[2] !== '--no-install';
const [tool, ...args] = process.argv.slice(mayInstall ? 2 : 3);

if (mayInstall && changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing packages, once.');
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', ['ci', ...flags], { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/** Nest needs decorator metadata, which only swc emits. Most tools have no decorator, and never load it. */
async function withDecorators({ path }) {
  const source = readFileSync(path, 'utf8');
  if (!/@[A-Z]\w*\(/.test(source)) return undefined;
  const { transform } = await import('@swc/core');
  return { contents: (await transform(source, { filename: path, configFile: join(root, '.swcrc') })).code };
}

// tools/root.ts counts on the depth of this folder.
const outfile = join(root, 'node_modules/.cache/convoke', `${relative(root, tool).replace(/\W/g, '-')}.mjs`);
const esbuild = await import('esbuild');
await esbuild.build({
  absWorkingDir: root,
  entryPoints: [resolve(tool)],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
  keepNames: true,
  logLevel: 'error',
  plugins: [{ name: 'decorators', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, withDecorators) }],
});

// The tool finds its own arguments in the usual place, and can start itself again.
process.argv = [process.execPath, outfile, ...args];
await import(pathToFileURL(outfile).href);
