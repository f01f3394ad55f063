import { join, relative } from 'node:path';
import { matching } from './paths';
import type { View } from './view';

/** The user's toolchains are read-only, so what a command installs "globally" goes here, in the sandbox's home. */
export const installPrefix = (home: string): string => join(home, '.sandbox');

/** Returns the variables that send `pip install`, `npm install -g`, `go install` and their like to that prefix. */
export function redirectInstalls(view: View, env: NodeJS.ProcessEnv, home: string): Record<string, string> {
  const prefix = installPrefix(home);
  const userBase = env.PYTHONUSERBASE || join(home, '.local');
  for (const packages of matching(userBase, ['lib/python*/site-packages'])) {
    if (!view.show(packages)) continue;
    // What the user installed with `pip install --user` can still be imported.
    view.write(
      join(prefix, relative(userBase, packages), 'user-packages.pth'),
      `import site; site.addsitedir(${JSON.stringify(packages)})\n`,
    );
  }
  return {
    PYTHONUSERBASE: prefix,
    CARGO_INSTALL_ROOT: prefix,
    NPM_CONFIG_PREFIX: prefix,
    GOBIN: join(prefix, 'bin'),
    UV_TOOL_DIR: join(prefix, 'uv-tools'),
    UV_TOOL_BIN_DIR: join(prefix, 'bin'),
    UV_PYTHON_BIN_DIR: join(prefix, 'bin'),
  };
}

/** For commands that have the user's own home, and so install there. */
export const withoutRedirects = (env: Record<string, string>, home: string): Record<string, string> =>
  Object.fromEntries(Object.entries(env).filter(([, value]) => !value.startsWith(installPrefix(home))));
