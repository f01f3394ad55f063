import { join } from 'node:path';
import type { AcpPreset } from '@convoke/contracts';
import { claude } from './claude';
import { codex } from './codex';
import { opencode } from './opencode';
import { PROGRAMS } from './packages';
import type { Launch, LaunchOptions } from './settings';

export type { Launch, LaunchOptions };

const SETTINGS = { opencode, codex, claude };

/** Runs in the sandbox, where alone its home and its PATH are known. It takes the tools' folder, pairs of path and text, `--` and a command. */
const PRELUDE = `set -e
PATH="$PATH:$1"; shift
while [ "$1" != -- ]; do mkdir -p "\${1%/*}"; printf %s "$2" >"$1"; chmod 700 "$1"; shift 2; done; shift
exec "$@"`;

export function launchOf(preset: AcpPreset, options: LaunchOptions): Launch {
  const { command, args, files, ...rest } = SETTINGS[preset](options);
  const tools = join(options.folder, PROGRAMS.tools);
  return {
    ...rest,
    command: '/bin/sh',
    args: ['-c', PRELUDE, preset, tools, ...Object.entries(files).flat(), '--', command, ...args],
  };
}
