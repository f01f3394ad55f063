import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';

const INSTALL_TIMEOUT_MS = 10 * 60_000;

/** A program's package, where it has one. */
export type Packages = Partial<Record<'conda' | 'apt' | 'brew', string>>;

interface Order {
  manager: string;
  name: string;
  folder: string;
  env: NodeJS.ProcessEnv;
}

const runner = (env: NodeJS.ProcessEnv, cwd?: string) =>
  execa({ env, extendEnv: false, cwd, stdin: 'ignore', timeout: INSTALL_TIMEOUT_MS });

async function withConda({ manager, name, folder, env }: Order): Promise<string> {
  await runner(env)(manager, [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    folder,
    '--override-channels',
    '--channel',
    'conda-forge',
    name,
  ]);
  return join(folder, 'bin');
}

/** Unpacks the package and the libraries that the machine lacks, with package lists of its own. */
async function withApt({ manager, name, folder, env }: Order): Promise<string> {
  const [lists, debs, root, bin] = ['lists', 'debs', 'root', 'bin'].map((each) => join(folder, each)) as [
    string,
    string,
    string,
    string,
  ];
  for (const each of [join(lists, 'partial'), debs, bin]) await mkdir(each, { recursive: true });
  const run = runner({ ...env, LC_ALL: 'C' }, debs);
  const apt = (...args: string[]) =>
    run(manager, [
      '-o',
      `Dir::State::lists=${lists}`,
      '-o',
      `Dir::Cache=${folder}`,
      '-o',
      'Debug::NoLocking=1',
      ...args,
    ]);
  await apt('update');
  const { stdout: plan } = await apt('install', '--simulate', '--no-install-recommends', name);
  await apt(
    'download',
    ...new Set([name, ...[...plan.matchAll(/^Inst (\S+)/gm)].map(([, each = '']) => each)]),
  );
  for (const deb of await readdir(debs)) await run('dpkg', ['--extract', deb, root]);
  for (const program of await readdir(join(root, 'usr/bin'))) {
    const launcher = [
      '#!/bin/sh',
      `root='${root.replaceAll("'", `'\\''`)}'`,
      'for lib in "$root"/usr/lib/*-linux-* "$root"/lib/*-linux-*; do LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; done',
      'export LD_LIBRARY_PATH',
      `exec "$root/usr/bin/${program}" "$@"`,
    ];
    await writeFile(join(bin, program), `${launcher.join('\n')}\n`, { mode: 0o755 });
  }
  return bin;
}

async function withBrew({ manager, name, env }: Order): Promise<string> {
  await runner(env)(manager, ['install', name]);
  return join((await runner(env)(manager, ['--prefix', name])).stdout, 'bin');
}

/** In the order in which they are tried. Each returns the folder that holds the program. */
export const INSTALLERS = [
  { command: 'micromamba', source: 'conda', install: withConda },
  { command: 'conda', source: 'conda', install: withConda },
  { command: 'apt-get', source: 'apt', install: withApt },
  { command: 'brew', source: 'brew', install: withBrew },
] as const;
