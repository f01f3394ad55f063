import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MOUNT_POINT } from '@convoke/workspace';
import { execa } from 'execa';
import { removeFolder } from '../remove-folder';
import { clearPlace, isInside } from './home';
import type { Isolation, Plan } from './isolation';

const SUPERVISOR = '/run/convoke/supervisor.mjs';
const WALLS = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

/** Overlays need bubblewrap 0.11, Linux 5.11, and a file system under `scratch` that is not itself one. */
async function canOverlay(program: string, scratch: string): Promise<boolean> {
  const [lower = '', upper = '', work = ''] = ['lower', 'upper', 'work'].map((name) => join(scratch, name));
  for (const folder of [lower, upper, work]) await mkdir(folder, { recursive: true, mode: 0o700 });
  const overlay = ['--overlay-src', lower, '--overlay', upper, work, lower];
  const { failed } = await execa(
    program,
    [...WALLS, '--ro-bind', '/', '/', ...overlay, '/bin/sh', '-c', ':'],
    {
      reject: false,
    },
  );
  await removeFolder(scratch);
  return !failed;
}

export async function bubblewrap(program: string, scratch: string): Promise<Isolation> {
  return {
    contained: true,
    sharesLayers: await canOverlay(program, scratch),
    async prepare(plan, supervisor) {
      const node = realpathSync(process.execPath);
      const command = [
        program,
        ...(await argumentsFor(plan, node, supervisor)),
        node,
        SUPERVISOR,
        '--contained',
      ];
      return { command, workspace: MOUNT_POINT, home: plan.machine.home, tmp: '/tmp' };
    },
  };
}

/** Shows commands their folders and the machine's tools, and nothing else. */
async function argumentsFor(plan: Plan, node: string, supervisor: string): Promise<string[]> {
  const { folder, machine, layer } = plan;
  const { home } = machine;
  const isMounted = (path: string, mounts: string[]) => mounts.some((mount) => isInside(path, mount));
  // Some builds of Node load libraries from beside their bin folder.
  const forNode = [node, join(dirname(node), '../lib')].filter(
    (path) => existsSync(path) && !machine.mounts.includes(path) && !isMounted(path, machine.mounts),
  );
  const mounts = [...forNode, ...machine.mounts];
  const [outer, inner] = [true, false].map((holdsHome) =>
    mounts.filter((path) => isInside(home, path) === holdsHome),
  ) as [string[], string[]];
  const isInOwnHome = (path: string) => isInside(path, home) && !isMounted(path, inner);
  const placeOf = (path: string) => clearPlace(join(folder, 'home'), home, path);
  const writable = async (name: string, at: string) => {
    if (!layer) return ['--bind', join(folder, name), at];
    const work = join(folder, `${name}.work`);
    await mkdir(work);
    return ['--overlay-src', join(layer, name), '--overlay', join(folder, name), work, at];
  };
  const readOnly = (path: string, at = path) => ['--ro-bind', path, at];

  const args = [...WALLS, '--hostname', 'sandbox'];
  args.push('--proc', '/proc', '--dev', '/dev', '--bind', join(folder, 'tmp'), '/tmp');
  args.push(...outer.flatMap((path) => readOnly(path)), ...(await writable('home', home)));
  for (const path of inner) {
    // What was there a moment ago may be gone.
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) continue;
    if (isInOwnHome(path))
      await (stats.isDirectory() ? mkdir(await placeOf(path)) : writeFile(await placeOf(path), ''));
    args.push(...readOnly(path));
  }
  for (const { path, target } of machine.links) {
    if (isInOwnHome(path)) await symlink(target, await placeOf(path));
    else args.push('--symlink', target, path);
  }
  await writeFile(join(folder, 'empty'), '');
  for (const { path, isFolder } of machine.masks.filter((mask) => existsSync(mask.path)))
    args.push(
      ...(isFolder ? ['--tmpfs', path, '--remount-ro', path] : readOnly(join(folder, 'empty'), path)),
    );
  for (const [index, { path, text, mode }] of machine.files.entries()) {
    const file = isInOwnHome(path) ? await placeOf(path) : join(folder, `file-${index}`);
    await writeFile(file, text, { mode });
    if (!isInOwnHome(path)) args.push(...readOnly(file, path));
  }
  args.push(
    ...plan.mounts.flatMap(({ path, at }) => readOnly(path, at)),
    ...readOnly(supervisor, SUPERVISOR),
  );
  return [
    ...args,
    ...(await writable('workspace', MOUNT_POINT)),
    '--chdir',
    MOUNT_POINT,
    '--remount-ro',
    '/',
  ];
}
