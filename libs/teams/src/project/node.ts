import { firstOf, valueAt, words, type Finding, type Project } from './project';

const LOCKFILES = {
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json', 'npm-shrinkwrap.json'],
};
type Manager = keyof typeof LOCKFILES;

const PINNED = /^(npm|pnpm|yarn|bun)@(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)(?:\+|$)/;
/** A later pnpm refuses these versions of its lockfile. */
const PNPM_OF_LOCKFILE: Record<string, string> = { '5.3': '6', '5.4': '7', '6.0': '8', '6.1': '8' };
const PLACEHOLDER = /no tests? (specified|yet)/i;
/** Runners that watch by default stop doing so under CI=true. These do not. */
const WATCHES = /--watch(All)?(?![\w-]|[= ]false)|\bvitest (watch|dev)\b|\bnodemon\b|\bng test$/;
const TEST_SCRIPTS = ['test', 'test:ci', 'test:run', 'test:unit'];

export async function node(project: Project): Promise<Finding | undefined> {
  const source = firstOf(project, 'package.json');
  if (!source) return undefined;
  let manifest: unknown;
  try {
    manifest = JSON.parse(await project.read(source));
  } catch {
    return { source, remark: 'it is not valid JSON' };
  }
  const declared = valueAt(manifest, 'packageManager');
  const [, named, version] = PINNED.exec(typeof declared === 'string' ? declared : '') ?? [];
  const manager =
    (named as Manager | undefined) ??
    (Object.keys(LOCKFILES) as Manager[]).find((each) => firstOf(project, ...LOCKFILES[each])) ??
    (project.paths.has('pnpm-workspace.yaml') ? 'pnpm' : 'npm');
  const lockfile = firstOf(project, ...LOCKFILES[manager]);
  const { install, fetched } = await installerOf(project, manager, version, lockfile);
  const program = (...flags: string[]) => (fetched ? words('npx --yes', ...flags, fetched) : manager);

  const scripts = TEST_SCRIPTS.flatMap((name) => {
    const text = valueAt(manifest, 'scripts', name);
    return typeof text === 'string' && text.trim() && !PLACEHOLDER.test(text) ? [{ name, text }] : [];
  });
  const script = scripts.find(({ text }) => !WATCHES.test(text))?.name;
  const hasBunTests =
    manager === 'bun' && [...project.paths].some((path) => /[._](test|spec)\.[jt]sx?$/.test(path));
  // `bun test` is bun's own runner, and not the script.
  const run = script
    ? words((script !== 'test' || manager === 'bun') && 'run', script)
    : hasBunTests && 'test';
  const installs =
    project.paths.has('pnpm-workspace.yaml') ||
    ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies', 'workspaces'].some(
      (key) => Object.keys(valueAt(manifest, key) ?? {}).length > 0,
    );
  // With nothing to install there is no setup, and so no network to fetch a package manager from.
  if (!installs && manager !== 'bun')
    return { source, needs: 'npm', ...checkOf(run && `npm ${run}`, scripts.length > 0) };
  return {
    source,
    needs: fetched ? 'npx' : manager,
    setup: `${program()} ${install}`,
    ...checkOf(run && `${program('--offline')} ${run}`, scripts.length > 0),
  };
}

const checkOf = (command: string | false, hasScript: boolean): Pick<Finding, 'check' | 'remark'> =>
  command
    ? { check: `CI=true ${command}` }
    : { remark: hasScript ? 'its test script watches, and would never end' : 'it has no test script' };

/** `fetched` is the npm package that stands in for a package manager which is not on the PATH. */
async function installerOf(
  project: Project,
  manager: Manager,
  version: string | undefined,
  lockfile: string | undefined,
): Promise<{ install: string; fetched?: string }> {
  if (manager === 'npm') return { install: lockfile ? 'ci' : 'install --no-package-lock' };
  const locked = lockfile && lockfile !== 'bun.lockb' ? await project.read(lockfile) : '';
  const unlessOnPath = (fallback: string) =>
    project.isOnPath(manager) ? undefined : `${manager}@${version ?? fallback}`;
  const install = words('install', lockfile && '--frozen-lockfile');
  if (manager === 'bun') return { install, fetched: unlessOnPath('1') };
  if (manager === 'pnpm') {
    const format = /^lockfileVersion: ['"]?(\d\.\d)/m.exec(locked)?.[1] ?? '';
    return { install, fetched: unlessOnPath(PNPM_OF_LOCKFILE[format] ?? '10') };
  }
  const isBerry = version
    ? !/^[01]\b/.test(version)
    : project.paths.has('.yarnrc.yml') || /^__metadata:/m.test(locked);
  // Yarn 1 alone refuses, where the others warn, if any package names another version of Node.
  if (!isBerry) return { install: `${install} --ignore-engines`, fetched: unlessOnPath('1') };
  // The yarn on a PATH is mostly the classic one, which hands over only to a release that the project holds.
  const handsOver = project.isOnPath('yarn') && /^yarnPath:/m.test(await project.read('.yarnrc.yml'));
  return {
    install: words('install', lockfile && '--immutable'),
    fetched: handsOver ? undefined : `@yarnpkg/cli-dist@${version ?? '4'}`,
  };
}
