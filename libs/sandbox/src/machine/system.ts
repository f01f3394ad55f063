import { userInfo } from 'node:os';
import { maskCredentials } from './credentials';
import { attempt } from '../attempt';
import { matching } from './paths';
import { readText } from './text';
import type { View } from './view';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];

/** What programs need to start. The rest of /etc can hold credentials. */
const FROM_ETC = [
  ...['alternatives', 'ld.so.*', 'ld-musl-*', 'os-release', 'debian_version', 'localtime', 'timezone'],
  ...['locale.alias', 'mime.types', 'protocols', 'services', 'gai.conf', 'fonts', 'terminfo'],
  ...['java*', 'maven/m2.conf', 'maven/logging', 'python3*', 'R/ldpaths', 'R/Renviron', 'R/Makeconf'],
  ...[
    'ssl/certs',
    'ssl/certs/ca-*',
    'ssl/cert.pem',
    'ssl/ca-bundle.pem',
    'ssl/openssl.cnf',
    'ca-certificates/extracted',
  ],
  ...['pki/ca-trust', 'pki/java', 'pki/tls/certs', 'pki/tls/cert.pem', 'pki/tls/openssl.cnf'],
  'crypto-policies',
];

/** Shows the system's programs, and gives the sandbox a user and a host name of its own. */
export function showSystem(view: View, home: string): Record<string, string> {
  for (const folder of SYSTEM) view.show(folder);
  for (const path of matching('/etc', FROM_ETC)) if (view.show(path)) maskCredentials(view, path);

  const user = attempt(() => userInfo())?.username ?? 'user';
  const [uid, gid] = [process.getuid?.() ?? 0, process.getgid?.() ?? 0];
  // Java takes its home from here, not from HOME.
  view.write('/etc/passwd', `${user}:x:${uid}:${gid}::${home}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`);
  view.write('/etc/group', `${user}:x:${gid}:\nnogroup:x:65534:\n`);
  view.write('/etc/nsswitch.conf', 'passwd: files\ngroup: files\nhosts: files dns\n');
  view.write('/etc/resolv.conf', withoutComments('/etc/resolv.conf'));
  view.write('/etc/hosts', `127.0.0.1 localhost sandbox\n::1 localhost\n${withoutComments('/etc/hosts')}`);
  return { USER: user, LOGNAME: user };
}

/** Blocklists make a hosts file large; its entries that lead nowhere are left out. */
const MAX_HOSTS_BYTES = 16 * 1024 * 1024;

const withoutComments = (path: string): string =>
  (readText(path, MAX_HOSTS_BYTES) ?? '')
    .split('\n')
    .map((line) => line.replace(/#.*/, '').trim())
    .filter((line) => line && !line.startsWith('0.0.0.0'))
    .map((line) => `${line}\n`)
    .join('');
