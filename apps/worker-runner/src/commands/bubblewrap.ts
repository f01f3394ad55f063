import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MOUNT_POINT } from '@convoke/workspace';
import type { Mount, Place } from './shell';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];
/** What programs need to start. The rest of /etc can hold credentials. */
const FROM_ETC = [
  'alternatives',
  'ld.so.cache',
  'ld.so.conf',
  'ld.so.conf.d',
  'localtime',
  'ssl/certs',
  'ssl/openssl.cnf',
  'mime.types',
];
const FOR_NETWORK = ['resolv.conf', 'hosts', 'nsswitch.conf', 'ca-certificates', 'pki'];
const NODE = '/opt/node';

/** Node is often installed in a home folder, so it is shown piece by piece, and elsewhere. */
function nodeArguments(): string[] {
  const node = realpathSync(process.execPath);
  const lib = join(dirname(node), '../lib');
  const npm = ['npm', 'npx'].flatMap((name) => {
    const script = `node_modules/npm/bin/${name}-cli.js`;
    return existsSync(join(lib, script)) ? ['--symlink', `../lib/${script}`, `${NODE}/bin/${name}`] : [];
  });
  return ['--ro-bind', node, `${NODE}/bin/node`, '--ro-bind-try', lib, `${NODE}/lib`, ...npm];
}

export const mountPointOf = ({ variable }: Pick<Mount, 'variable'>): string => `/${variable.toLowerCase()}`;

export const SANDBOX_PATH = `${NODE}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`;

/** Shows a command its folder, the system's tools, and nothing else. `hidden` folders stay so even under /usr. */
export function bubblewrapArguments({ folder, mounts, network }: Place, hidden: string[]): string[] {
  const exposed = ['/usr/src', '/usr/local/etc', ...hidden].filter(
    (path) => path.startsWith('/usr/') && existsSync(path),
  );
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--hostname', 'sandbox'],
    ...(network ? ['--share-net'] : []),
    ...[...SYSTEM, ...[...FROM_ETC, ...(network ? FOR_NETWORK : [])].map((name) => `/etc/${name}`)].flatMap(
      (path) => ['--ro-bind-try', path, path],
    ),
    ...exposed.flatMap((path) => ['--tmpfs', path]),
    ...nodeArguments(),
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...mounts.flatMap((mount) => [mount.writable ? '--bind' : '--ro-bind', mount.path, mountPointOf(mount)]),
    ...['--bind', folder, MOUNT_POINT, '--chdir', MOUNT_POINT, '--remount-ro', '/'],
  ];
}
