import { existsSync } from 'node:fs';
import { chmod, writeFile } from 'node:fs/promises';
import { dirname, relative, resolve } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { ENV_PATHS, Variables, type EnvFile } from '@convoke/secrets';
import { readTextFile } from '@convoke/teams';
import type { Command } from 'commander';
import { parse } from 'dotenv';
import { say } from '../terminal/output';

export const ENV_FILE = '.env';

/** A user may have meant these for Convoke, but in a project's file they would let the project steer it. */
const SETTING = /^CONVOKE_(?!MODEL$)/;
const BOT_TOKEN = /^(TELEGRAM_BOT_TOKEN|FEISHU_APP_SECRET)$/;
const STORE_KEY = 'AWS_SECRET_ACCESS_KEY';

/** Whether the command would open a bot, if its token were exported. */
function looksForBot(command: Command): boolean {
  const { team, profile, deliver } = command.opts<Record<string, unknown>>();
  if (command.name() === 'auto') return Boolean(deliver);
  return ['serve', 'service'].includes(command.name()) && Boolean(!team || profile);
}

/** This command's environment, and its `.env` files. */
export const commandVariables = (): Variables => new Variables(process.env);

/** A path as the user would write it. */
export const shownPath = ({ path }: EnvFile): string => relative('.', path);

/** Notes which files a command has: the working folder's `.env`, and then the one beside each team file. */
export function findEnvFiles(command: Command): void {
  // A server that a command started has them from that command.
  if (process.connected || /^(false|no|off|0)$/i.test(process.env.CONVOKE_ENV_FILES ?? '')) return;
  const teamFiles = [command.getOptionValue('team') as string | string[] | undefined].flat();
  const folders = ['.', ...teamFiles.flatMap((file) => (file ? dirname(file) : []))];
  process.env[ENV_PATHS] = [...new Set(folders.map((folder) => resolve(folder, ENV_FILE)))].join('\n');

  const variables = commandVariables();
  const mayBeMeant = (name: string) =>
    SETTING.test(name) ||
    (BOT_TOKEN.test(name) && looksForBot(command)) ||
    (name === STORE_KEY && Boolean(process.env.S3_BUCKET));
  for (const file of variables.files) {
    if (file.fault) say(`warning: ${shownPath(file)}: ${file.fault}. Its variables are not used.`);
    for (const name of file.values.keys())
      if (!(name in process.env) && mayBeMeant(name))
        say(`${name} in ${shownPath(file)} is not used. If it is meant for Convoke, export it.`);
  }

  // The parser has looked only in the environment.
  for (const option of command.options) {
    const [name, value] = [option.attributeName(), option.envVar && variables.env[option.envVar]];
    if (value && command.getOptionValueSource(name) !== 'cli' && !process.env[option.envVar as string])
      command.setOptionValueWithSource(name, value, 'env');
  }
}

export const envFilePaths = (): string[] => commandVariables().files.map(({ path }) => path);

/** A command that goes on with a run also reads the files that the run had, after its own. */
export function addEnvFiles(paths: string[] = []): void {
  if (process.env[ENV_PATHS]) process.env[ENV_PATHS] = [...new Set([...envFilePaths(), ...paths])].join('\n');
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
      if (name in process.env && process.env[name] !== value)
        say(`warning: ${name} is also set in your shell, and that value wins. Unset it.`);
    }
    if (existsSync(ENV_FILE)) await chmod(ENV_FILE, 0o600);
    await writeFile(ENV_FILE, text, { mode: 0o600 });
  } catch (error) {
    throw new Problem('invalid', `Cannot write ${ENV_FILE}: ${messageOf(error)}.`);
  }
}
