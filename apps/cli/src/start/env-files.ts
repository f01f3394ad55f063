import { existsSync, statSync } from 'node:fs';
import { chmod, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { readTextFile } from '@convoke/teams';
import type { Command } from 'commander';
import { parse } from 'dotenv';
import { say } from '../terminal/output';

export const ENV_FILE = '.env';

/** These change what programs do as they start, and Convoke starts several. */
const FOR_PROGRAMS =
  /^((NODE|LD|DYLD|GIT|NPM|XDG|CONDA|MAMBA|OPENSSL|SSL)_.*|PYTHON.*|PATH|HOME|SHELL|TMPDIR|(BASH_)?ENV)$/i;
/** In a project's file these name the project's own stores, in which Convoke must not start to keep its data. */
const FOR_STORES = /^(REDIS_URL|S3_BUCKET|S3_ENDPOINT)$/;

/** The file from which each variable was taken. */
export const envSources = new Map<string, string>();

/** Adds the variables in the working folder's `.env`, and then those beside each team file. What is set stays. */
export async function loadEnvFiles(command: Command): Promise<void> {
  // A server that a command started has them from that command.
  if (process.connected || /^(false|no|off|0)$/i.test(process.env.CONVOKE_ENV_FILES ?? '')) return;
  const teamFiles = [command.getOptionValue('team') as string | string[] | undefined].flat();
  const paths = ['.', ...teamFiles.flatMap((file) => (file ? dirname(file) : []))].map((folder) =>
    join(folder, ENV_FILE),
  );
  for (const path of new Map(paths.map((each) => [resolve(each), each])).values()) await load(path);

  // The parser has looked for these already.
  for (const option of command.options) {
    const name = option.attributeName();
    if (option.envVar && envSources.has(option.envVar) && command.getOptionValueSource(name) !== 'cli')
      command.setOptionValueWithSource(name, process.env[option.envVar], 'env');
  }
}

async function load(path: string): Promise<void> {
  for (const [name, value] of Object.entries(await variablesIn(path))) {
    if (!value.trim() || name in process.env || FOR_PROGRAMS.test(name)) continue;
    if (FOR_STORES.test(name))
      say(`${name} in ${path} is not used. To keep Convoke's data there, export it.`);
    else {
      process.env[name] = value;
      envSources.set(name, path);
    }
  }
}

async function variablesIn(path: string): Promise<Record<string, string>> {
  try {
    // Python's virtual environments are often folders of this name.
    return statSync(path).isFile() ? parse(await readTextFile(path)) : {};
  } catch (error) {
    if (!['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? ''))
      say(`warning: ${messageOf(error)}. Its variables are not used.`);
    return {};
  }
}

/** Sets these in the working folder's file, and leaves its other lines as they are. Only its owner can read it afterwards. */
export async function saveInEnvFile(variables: Record<string, string>): Promise<void> {
  try {
    let text = existsSync(ENV_FILE) ? await readTextFile(ENV_FILE) : '';
    const newline = text.includes('\r\n') ? '\r\n' : '\n';
    for (const [name, value] of Object.entries(variables)) {
      const line = `${name}=${/^[\w./:@+=-]+$/.test(value) ? value : `'${value}'`}`;
      if (parse(line)[name] !== value) throw new Error(`the value of ${name} cannot be written on one line`);
      const earlier = new RegExp(`^([ \\t]*export[ \\t]+)?[ \\t]*${name}[ \\t]*=.*`, 'gm');
      text = earlier.test(text)
        ? text.replace(earlier, (_, exported = '') => `${exported as string}${line}`)
        : text + (/(^|\n)$/.test(text) ? '' : newline) + line + newline;
      if (name in process.env && !envSources.has(name) && process.env[name] !== value)
        say(`warning: ${name} is also set in your shell, and that value wins. Unset it.`);
    }
    if (existsSync(ENV_FILE)) await chmod(ENV_FILE, 0o600);
    await writeFile(ENV_FILE, text, { mode: 0o600 });
  } catch (error) {
    throw new Problem('invalid', `Cannot write ${ENV_FILE}: ${messageOf(error)}.`);
  }
}
