import { leadOf, MANAGER_TEAM, Problem, type MemoryEntry } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api, route } from '../client/api';
import { isTeamFile, readTeam, TERMINAL } from '../runs/addressing';
import { print, printJson, say } from '../terminal/output';

export function addMemory(program: Command): void {
  const memory = program.command('memory').description('what teams remember of earlier runs');
  const command = (signature: string, description: string) =>
    memory
      .command(signature)
      .description(description)
      .option('--team <file>', 'a team file, or the name of an applied team', MANAGER_TEAM)
      .option('--conversation <name>', 'whose memory, unless the team shares one', TERMINAL)
      .option('--json', 'print JSON');
  command('show', "a team's memory, oldest first").action(show);
  command('forget <run>', "delete one run's entry").action(async (run: string, options: Options) => {
    const path = await pathOf(options, route`/${run}`);
    await Api.use((api) => api.send('DELETE', path));
    return options.json ? printJson({}) : say('Forgotten.');
  });
}

type Options = { team: string; conversation: string; json?: boolean };

async function pathOf({ team, conversation }: Options, entry = ''): Promise<string> {
  const file = isTeamFile(team) ? await readTeam(team, true) : undefined;
  if (file && !file.memory?.enabled)
    throw new Problem(
      'invalid',
      `Team "${file.name}" keeps no memory. Add \`memory: {enabled: true}\` to ${team}.`,
    );
  const described = file?.memory ? route`&scope=${file.memory.scope}&lead=${leadOf(file).name}` : '';
  return (
    route`/v1/teams/${file?.name ?? team}/memory` + entry + route`?conversation=${conversation}` + described
  );
}

async function show(options: Options): Promise<void> {
  const path = await pathOf(options);
  const entries = await Api.use((api) => api.list<MemoryEntry>(path, 'entries'));
  if (options.json) return printJson(entries);
  if (entries.length === 0) return say('Nothing is remembered yet.');
  print(
    entries
      .map(
        ({ at, run_id, status, task, outcome }) =>
          `${at.slice(0, 19)} ${run_id} ${status}\n  asked: ${task}\n  outcome: ${outcome}`,
      )
      .join('\n\n'),
  );
}
