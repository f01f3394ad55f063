import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { root } from '../root';

/** The built command. */
export const BIN = join(root, 'dist/convoke.js');

const { PATH, HOME, XDG_CACHE_HOME } = process.env;
/** Enough to find programs and caches, and no key or setting of the user's. */
export const bareEnv = { PATH, HOME, XDG_CACHE_HOME };

/** Builds the program, or exits. The bundler has a process of its own, so that no benchmark carries its memory. */
export function build(): void {
  const { status } = spawnSync(process.execPath, ['tools/run.mjs', '--no-install', 'tools/build/main.ts'], {
    cwd: root,
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}
