import { execa } from 'execa';
import { root } from './set-up.mjs';

/** Jest with a scratch folder. No key, endpoint or setting of the user's reaches a test: only what is added to `env`. */
export function jestIn(folder, always = []) {
  const { PATH, HOME, XDG_CACHE_HOME, TMPDIR, TERM, CI, TEST_SCREENSHOTS } = process.env;
  const env = { PATH, HOME, XDG_CACHE_HOME, TMPDIR, TERM, CI, TEST_SCREENSHOTS, TEST_FOLDER: folder };
  const node = ['--experimental-vm-modules', '--no-warnings', 'node_modules/jest/bin/jest.js'];
  const jest = (args, options) =>
    execa(process.execPath, [...node, ...always, ...args], { cwd: root, env, extendEnv: false, ...options });
  return { env, jest };
}
