import { join } from 'node:path';
import { maskCredentials } from './credentials';
import { isWithin, matching } from './paths';
import { readText } from './text';
import type { Toolchains } from './toolchains';
import type { View } from './view';

/** Variables that name a toolchain's folder. */
const ROOT_VARIABLES = [
  ...['JAVA_HOME', 'MAVEN_HOME', 'M2_HOME', 'GRADLE_HOME', 'GOROOT', 'DOTNET_ROOT', 'CONDA_PREFIX'],
  ...['PYENV_ROOT', 'RBENV_ROOT', 'NODENV_ROOT', 'VOLTA_HOME', 'ASDF_DIR', 'ASDF_DATA_DIR', 'MISE_DATA_DIR'],
  'HOMEBREW_PREFIX',
];

/** Shows the toolchains that are found by other means than the PATH. Returns the variables that locate them. */
export function showManagedToolchains(
  view: View,
  toolchains: Toolchains,
  env: NodeJS.ProcessEnv,
  home: string,
): Record<string, string> {
  const variables: Record<string, string> = {};
  const data = env.XDG_DATA_HOME || join(home, '.local/share');
  const located = { ...env };
  if (env.XDG_DATA_HOME) located.MISE_DATA_DIR ||= join(data, 'mise');
  for (const name of ROOT_VARIABLES) {
    const root = located[name];
    if (!root || !view.realPath(root)) continue;
    toolchains.showRoot(root);
    variables[name] = root;
  }

  // These are shown a toolchain at a time, so that in a home they can lock their folder and install another.
  const rustup = env.RUSTUP_HOME || join(home, '.rustup');
  if (view.show(join(rustup, 'settings.toml'))) variables.RUSTUP_HOME = rustup;
  for (const toolchain of matching(rustup, ['toolchains/*'])) toolchains.showRoot(toolchain);
  // Every rustup command wants this folder, and outside the home cannot make it.
  if (!isWithin(view.realPath(rustup) ?? home, home)) view.show(join(rustup, 'update-hashes'));

  const corepack = env.COREPACK_HOME || join(env.XDG_CACHE_HOME || join(home, '.cache'), 'node/corepack');
  for (const manager of matching(corepack, ['v1/*/*']))
    if (view.show(manager)) variables.COREPACK_HOME = corepack;
  const defaults = join(corepack, 'lastKnownGood.json');
  // A copy, since Corepack writes to it.
  const versions = readText(defaults);
  if (versions && variables.COREPACK_HOME) view.write(defaults, versions);

  const pythons = env.UV_PYTHON_INSTALL_DIR || join(data, 'uv/python');
  for (const python of matching(pythons, ['cpython-*', 'pypy-*', 'graalpy-*'])) {
    if (view.show(python)) variables.UV_PYTHON_INSTALL_DIR = pythons;
    maskCredentials(view, python);
  }

  view.show(join(home, '.tool-versions'));
  // After each `pip install`, this hook rewrites the shims, and fails the command because they are read-only.
  const rehash = join(env.PYENV_ROOT || join(home, '.pyenv'), 'pyenv.d/exec/pip-rehash.bash');
  if (view.isShown(view.realPath(rehash) ?? '/')) view.replace(rehash, '');
  return variables;
}
