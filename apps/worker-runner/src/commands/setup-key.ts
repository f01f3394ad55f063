import { networkOf, type Run, type Team } from '@convoke/contracts';
import { teamId } from '@convoke/domain/definitions';
import { entrySha256, sha256, type FileTree } from '@convoke/workspace';
import picomatch from 'picomatch';

const MANIFESTS = [
  ...['package.json', 'package-lock.json', 'npm-shrinkwrap.json', 'yarn.lock', 'pnpm-lock.yaml', 'bun.lock'],
  ...['bun.lockb', 'pnpm-workspace.yaml', '.npmrc', '.yarnrc.yml', '*requirements*.txt', 'constraints*.txt'],
  ...['pyproject.toml', 'setup.py', 'setup.cfg', 'uv.lock', 'poetry.lock', 'Pipfile', 'Pipfile.lock'],
  ...['Cargo.toml', 'Cargo.lock', 'go.mod', 'go.sum', 'go.work', 'Gemfile', 'Gemfile.lock', 'composer.lock'],
  ...['composer.json', 'pom.xml', '*.gradle', '*.gradle.kts', 'libs.versions.toml'],
];
const isManifest = picomatch(`{${MANIFESTS.join()}}`, { dot: true });
/** These include one another, under any name. */
const IN_REQUIREMENTS = /(^|\/)requirements\/[^/]+\.txt$/;

/** Whether a change to a path makes `setup` run again: a manifest, or a file that the command or the team names. */
export function affectsSetup({ setup = '', sandbox }: Team): (path: string) => boolean {
  const isListed = picomatch(sandbox.setup_files, { dot: true });
  const words = new Set(setup.split(/[\s'"=;&|<>()]+/).map((word) => word.replace(/^\.\//, '')));
  return (path) =>
    isManifest(path.slice(path.lastIndexOf('/') + 1)) ||
    IN_REQUIREMENTS.test(path) ||
    words.has(path) ||
    isListed(path);
}

export const digestOf = (tree: FileTree, counts: (path: string) => boolean): string =>
  sha256(
    [...tree.entries()]
      .flatMap(([path, entry]) => (counts(path) ? [`${path} ${entrySha256(entry)}`] : []))
      .sort()
      .join('\n'),
  );

/** Setup sees the whole workspace, so what it makes is shared only among runs that share their files or their memory. */
export function setupKey(run: Run, team: Team, tree: FileTree, toolchains: string | undefined): string {
  const owner = team.workspace.scope === 'shared' ? teamId(team) : [team.name, run.memory_key];
  const { run_commands_without_sandbox, setup_network, env, mounts, credentials } = team.sandbox;
  const settings = [run_commands_without_sandbox, networkOf(setup_network), env, mounts, credentials];
  const manifests = digestOf(tree, affectsSetup(team));
  return sha256(JSON.stringify([owner, team.setup, settings, process.version, toolchains, manifests]));
}
