import { join } from 'node:path';
import { entriesOf, isProgram, matching } from './paths';
import { readText } from './text';
import type { View } from './view';

/** Names that hold credentials in whichever folder they are. */
const NAMES =
  /^(\.env(\..*)?|.*\.env|\.envrc|\.?npmrc|\.yarnrc(\.yml)?|[._]netrc|\.git-credentials|\.pypirc|pip\.conf|\.?condarc|\.mambarc|uv(-receipt)?\.toml|gradle\.properties|settings-security\.xml|\.?credentials(\.(toml|json|ya?ml|db|tfrc\.json))?|auth\.(json|toml)|\.pgpass|\.my\.cnf|\.vault-token|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.*\.(key|p12|pfx)|jmxremote\.password|\.(ssh|aws|azure|gnupg|kube|docker|password-store))$/i;

/** Beside programs, such a name is no module's. */
const TELLING_WORD = /secret|token|passw|credential|api[-_]?key/i;
const MAX_KEY_BYTES = 2 ** 16;

/** Paths that hold them within a toolchain's or a project's folder. */
const IN_FOLDER = [
  ...['etc/npmrc', 'lib/node_modules/npm/npmrc', 'conf/settings.xml', 'libexec/conf/settings.xml', 'init.d'],
  ...['conda-meta/state', 'pkgs/urls*', '.git/config', '.m2/settings.xml', '.cargo/config*', '.cargo/cred*'],
];

/** Where version managers keep their toolchains, each of which can have settings of its own. */
const NESTED_TOOLCHAINS = [
  ...['versions/*', 'versions/node/*', 'installs/*/*', 'candidates/*/*', 'envs/*', 'tools/image/*/*'],
  ...['node-versions/*/installation', 'nodejs/*', 'opt/maven'],
];

const IN_HOME = [
  ...['.config/gh', '.config/hub', '.config/gcloud', '.config/git', '.config/go/env', '.config/pip'],
  ...['.config/uv', '.config/pypoetry', '.config/rclone', '.config/containers', '.config/mise'],
  ...['.local/share/keyrings', '.local/share/uv/credentials', '.fly/config.yml', '.cache/huggingface/token'],
];

const IN_SYSTEM = [
  ...['etc/ssl/private', 'etc/pki/tls/private', 'etc/ssh', 'etc/shadow*', 'etc/gshadow*', 'etc/environment'],
  ...['usr/etc/npmrc', 'usr/local/ssl/private', 'etc/java*/management/jmxremote.password'],
];

/** How far a folder of `sandbox.mounts` is searched, nearest folders first. */
const MAX_SEARCH_DEPTH = 4;
const MAX_SEARCHED_FOLDERS = 500;

/** A folder called `.env` is a virtual environment, and `go.env` has Go's own defaults. */
export const isCredentialName = (name: string, isFolder: boolean): boolean =>
  NAMES.test(name) && name !== 'go.env' && !(isFolder && name.endsWith('.env'));

/** Other files of this kind hold certificates, which tools need. */
const isPrivateKey = (path: string): boolean =>
  /\.pem$/i.test(path) && !!readText(path, MAX_KEY_BYTES)?.includes('PRIVATE KEY');

/**
 * Masks the credentials at the top of `folder`, and returns the folders in it that are left. On the PATH, people also
 * keep a script's credentials next to it.
 */
export function maskCredentials(view: View, folder: string, { onPath = false } = {}): string[] {
  for (const path of matching(folder, IN_FOLDER)) view.mask(path);
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    const isMasked =
      isCredentialName(entry.name, entry.isDirectory()) ||
      // A socket takes connections even in a read-only mount.
      entry.isSocket() ||
      isPrivateKey(path) ||
      (onPath && TELLING_WORD.test(entry.name) && !entry.isSymbolicLink() && !isProgram(path));
    if (isMasked) view.mask(path);
    else if (entry.isDirectory()) return [path];
    return [];
  });
}

export function maskToolchainCredentials(view: View, root: string): void {
  for (const folder of [root, ...matching(root, NESTED_TOOLCHAINS)]) maskCredentials(view, folder);
}

export function searchForCredentials(view: View, root: string): void {
  maskToolchainCredentials(view, root);
  let level = [root];
  let left = MAX_SEARCHED_FOLDERS;
  for (let depth = 0; depth < MAX_SEARCH_DEPTH; depth++) {
    const searched = level.slice(0, left);
    left -= searched.length;
    level = searched
      .flatMap((folder) => maskCredentials(view, folder))
      .filter((folder) => !/\/(node_modules|site-packages|\.git)$/.test(folder));
  }
}

export function maskKnownCredentials(view: View): void {
  for (const path of matching('/', IN_SYSTEM)) view.mask(path);
  for (const home of view.homes) {
    maskCredentials(view, home);
    for (const path of IN_HOME) view.mask(join(home, path));
  }
}
