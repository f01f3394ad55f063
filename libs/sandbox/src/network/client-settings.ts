import { PROXY_PORT } from '../inside/through-proxy';
import type { Machine } from '../machine/machine';
import { LOOPBACK } from '../machine/variables';

const PROXY = `http://127.0.0.1:${PROXY_PORT}`;
const CONNECT_SCRIPT = '/run/convoke/connect';
export const NODE_PRELOAD = '/run/convoke/node-preload.cjs';

const JVM_OPTIONS = [
  ...['http', 'https'].flatMap((scheme) => [
    `${scheme}.proxyHost=127.0.0.1`,
    `${scheme}.proxyPort=${PROXY_PORT}`,
  ]),
  'http.nonProxyHosts=localhost|127.0.0.1|[::1]|sandbox',
  // Since 3.9, Maven reads the properties above only when it is told to.
  'aether.connector.http.useSystemProperties=true',
].map((property) => `-D${property}`);

/** Joins its input and output to `HOST PORT`, as ssh and git:// ask of a proxy command. */
const CONNECT = String.raw`#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/${PROXY_PORT} || exit 1
case $1 in *:*) host="[$1]" ;; *) host=$1 ;; esac
printf 'CONNECT %s:%s HTTP/1.1\r\nHost: %s:%s\r\n\r\n' "$host" "$2" "$host" "$2" >&3
read -r _ status reason <&3
if [ "$status" != 200 ]; then echo "$reason" >&2; exit 1; fi
read -r _ <&3
exec 4<&0
cat <&4 >&3 2>/dev/null &
exec cat <&3
`;

/** Points programs at the sandbox's proxy. They replace any proxy in `env`, which the sandbox has no way to. */
export function proxyEnv(env: Record<string, string>): Record<string, string> {
  const added = (name: string, ...options: string[]) => [env[name] ?? [], options].flat().join(' ');
  const names = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
  return {
    ...Object.fromEntries([...names, 'YARN_HTTP_PROXY', 'YARN_HTTPS_PROXY'].map((name) => [name, PROXY])),
    NO_PROXY: LOOPBACK.join(),
    no_proxy: LOOPBACK.join(),
    JAVA_TOOL_OPTIONS: added('JAVA_TOOL_OPTIONS', ...JVM_OPTIONS),
    NODE_OPTIONS: added('NODE_OPTIONS', `--require=${NODE_PRELOAD}`),
    GIT_PROXY_COMMAND: CONNECT_SCRIPT,
  };
}

/** `hosts` are further lines for /etc/hosts. */
export function withProxyFiles(files: Machine['files'], hosts: string[]): Machine['files'] {
  return [
    ...files.map((file) =>
      file.path === '/etc/hosts' ? { ...file, text: hosts.join('') + file.text } : file,
    ),
    { path: CONNECT_SCRIPT, text: CONNECT, mode: 0o755 },
    {
      path: '/etc/ssh/ssh_config',
      text: `Host * ${LOOPBACK.map((host) => `!${host}`).join(' ')}\n  ProxyCommand ${CONNECT_SCRIPT} %h %p\n`,
    },
  ];
}
