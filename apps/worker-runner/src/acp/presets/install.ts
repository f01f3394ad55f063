import { existsSync } from 'node:fs';
import { access, constants, mkdir, realpath, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Problem, type AcpPreset } from '@convoke/contracts';
import { cacheFolder } from '@convoke/host';
import { execa, ExecaError } from 'execa';
import { lock } from 'proper-lockfile';
import {
  CLAUDE_NODE_MAJOR,
  needsOwnNode,
  packagesOf,
  PROGRAMS,
  thisPlatform,
  VERSIONS,
  type Packages,
} from './packages';

const INSTALL_TIMEOUT_MS = 10 * 60_000;
const PROGRESS_EVERY_MS = 15_000;
const LOCK_POLL_MS = 250;
/** A lock that its holder has not renewed for this long belonged to a process that died. */
const LOCK_STALE_MS = 30_000;
const MAX_REASON_CHARS = 600;

type Run = (command: string, args: string[]) => Promise<unknown>;

/** Installs into Convoke's cache at the pinned version on first use, and returns the folder. */
export async function installPreset(
  preset: AcpPreset,
  env: NodeJS.ProcessEnv,
  say: (progress: string) => void,
  signal: AbortSignal,
): Promise<string> {
  const label = `${preset} ${VERSIONS[preset]}`;
  const needsNode = needsOwnNode(preset);
  const name = [
    preset,
    VERSIONS[preset],
    process.platform,
    process.arch,
    ...(needsNode ? ['with-node'] : []),
  ];
  const folder = join(cacheFolder(env), 'agents', name.join('-'));
  if (existsSync(folder)) return realpath(folder);

  const packages = packagesOf(preset, thisPlatform());
  const started = Date.now();
  const ticker = setInterval(
    () => say(`Still installing ${label}, after ${Math.round((Date.now() - started) / 1000)} s.`),
    PROGRESS_EVERY_MS,
  );
  try {
    say(`Installing ${label}, once.`);
    await whileLocked(folder, signal, async (held) => {
      if (existsSync(folder)) return;
      // It gets its name last, so a half-finished install is never found.
      const draft = `${folder}.partial`;
      await rm(draft, { recursive: true, force: true });
      await mkdir(draft);
      const run: Run = (command, args) =>
        execa(command, args, {
          env,
          extendEnv: false,
          cwd: draft,
          stdin: 'ignore',
          cancelSignal: held,
          timeout: INSTALL_TIMEOUT_MS,
        });
      try {
        if (needsNode) await installNode(preset, draft, run);
        await installPackages(packages, draft, run);
        await rename(draft, folder);
      } finally {
        await rm(draft, { recursive: true, force: true });
      }
    });
    return await realpath(folder);
  } catch (error) {
    signal.throwIfAborted();
    throw new Problem('invalid', `Cannot install ${label} into ${dirname(folder)}. ${reasonOf(error)}`);
  } finally {
    clearInterval(ticker);
  }
}

/** Waits for any other process that is installing the same agent. `held` aborts if the lock is lost. */
async function whileLocked(folder: string, signal: AbortSignal, work: (held: AbortSignal) => Promise<void>) {
  await mkdir(dirname(folder), { recursive: true });
  const lost = new AbortController();
  const options = {
    realpath: false,
    stale: LOCK_STALE_MS,
    onCompromised: (error: Error) => lost.abort(error),
  };
  const deadline = Date.now() + 2 * INSTALL_TIMEOUT_MS;
  let release: (() => Promise<void>) | undefined;
  while (!release) {
    release = await lock(folder, options).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ELOCKED' || Date.now() > deadline) throw error;
      return sleep(LOCK_POLL_MS, undefined, { signal });
    });
  }
  try {
    await work(AbortSignal.any([signal, lost.signal]));
  } finally {
    if (!lost.signal.aborted) await release();
  }
}

async function installPackages({ dependencies, links }: Packages, folder: string, run: Run): Promise<void> {
  await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
  // npm itself, so that the user's registry, proxy and certificates apply. The flags outweigh an .npmrc.
  const flags = [
    '--ignore-scripts',
    '--include=optional',
    '--no-global',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ];
  await run('npm', ['install', '--prefix', folder, ...flags]);
  for (const [link, file] of Object.entries(links)) {
    const [path, target] = [join(folder, link), join(folder, 'node_modules', file)];
    await access(target, constants.X_OK);
    await mkdir(dirname(path), { recursive: true });
    await symlink(relative(dirname(path), target), path);
  }
}

/** From conda-forge, since the copies of Node on npm are not its makers'. */
async function installNode(preset: AcpPreset, folder: string, run: Run): Promise<void> {
  const major = CLAUDE_NODE_MAJOR;
  const prefix = join(folder, PROGRAMS.node, '../..');
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
  ];
  for (const manager of ['micromamba', 'conda']) {
    try {
      await run(manager, [...args, `nodejs=${major}`]);
      return;
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }
  throw new Error(
    `It needs Node ${major}, and Convoke is running on ${process.version}. Run Convoke on Node ${major} or newer, or put micromamba or conda on the PATH, so that it can install that Node for ${preset} alone.`,
  );
}

const isMissing = (error: unknown) => error instanceof ExecaError && error.code === 'ENOENT';

function reasonOf(error: unknown): string {
  if (!(error instanceof ExecaError)) return messageOf(error);
  const [program] = error.command.split(' ');
  if (isMissing(error)) return `${program} is not on the PATH.`;
  if (error.timedOut) return `${program} did not finish in ${INSTALL_TIMEOUT_MS / 60_000} minutes.`;
  const said = String(error.stderr ?? '')
    .replaceAll(/^npm (error|ERR!) ?/gm, '')
    .replaceAll(/\s+/g, ' ')
    .trim();
  return `${program} failed: ${(said || error.shortMessage).slice(0, MAX_REASON_CHARS)}`;
}
