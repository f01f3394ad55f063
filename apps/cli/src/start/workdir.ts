import { resolve } from 'node:path';
import type { Command } from 'commander';
import { HOME_NAME } from '../home-paths';
import { repeatInAdvice } from '../terminal/output';

/** Gives `--workdir` to every command. It can also stand before the command's name. */
export function offerWorkdir(command: Command): void {
  if (!command.parent || command.commands.length === 0)
    command.option('--workdir <folder>', `keep data in ${HOME_NAME} in this folder`);
  command.commands.forEach(offerWorkdir);
}

export function enterWorkdir(command: Command): void {
  const { workdir } = command.optsWithGlobals<{ workdir?: string }>();
  if (!workdir || process.env.CONVOKE_HOME) return;
  process.env.CONVOKE_HOME = resolve(workdir, HOME_NAME);
  if (resolve(workdir) !== process.cwd()) repeatInAdvice('--workdir', workdir);
}
