import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Place } from './shell';

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/System',
  '/Library/Developer',
  '/Applications/Xcode.app',
  '/opt/homebrew',
  '/private/etc/ssl',
  '/private/var/select',
  '/private/var/db/dyld',
  '/private/var/db/timezone',
  '/dev',
];

/** macOS's counterpart of bubblewrap. It has not been run on a Mac. Paths go in as parameters, so that none can be read as policy. */
export function seatbeltArguments({ folder, mounts, network }: Place, scratch: string): string[] {
  const node = dirname(dirname(realpathSync(process.execPath)));
  const writable = [folder, scratch, ...mounts.flatMap((mount) => (mount.writable ? [mount.path] : []))];
  const own = [`${node}/bin`, `${node}/lib`, ...mounts.map(({ path }) => path)];
  const paths = [...writable, ...own].map((path) => (existsSync(path) ? realpathSync(path) : path));
  const under = (count: number) =>
    paths
      .slice(0, count)
      .map((_, index) => `(subpath (param "P${index}"))`)
      .join(' ');
  const policy = [
    '(version 1) (deny default)',
    '(allow process-fork process-exec sysctl-read file-read-metadata) (allow signal (target same-sandbox))',
    `(allow file-read* (literal "/") ${SYSTEM.map((path) => `(subpath "${path}")`).join(' ')} ${under(paths.length)})`,
    `(allow file-write* (literal "/dev/null") ${under(writable.length)})`,
    network
      ? '(allow network* system-socket) (allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))'
      : '',
  ];
  return [...paths.flatMap((path, index) => ['-D', `P${index}=${path}`]), '-p', policy.join('\n')];
}
