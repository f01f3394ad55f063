import { basename } from 'node:path';
import { leadOf, MANAGER_TEAM, plural, Problem, type MemoryEntry } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { isTeamFile, readTeam, TERMINAL } from '../runs/addressing';
import { teamOrDefault } from '../teams/team-files';
import { limitOption } from '../terminal/options';
import { print, printJson, say } from '../terminal/output';

const ENTRIES_SHOWN = 5;

type Options = { team?: string; path?: string; conversation: string; limit?: number; json?: boolean };

export function addMemory(program: Command): void {
  const memory = program.command('memory').description('what teams remember of earlier runs');
  const command = (signature: string, description: string) =>
    memory
      .command(signature)
      .description(description)
      .option('--team <file>', "a team file, or a team's name; by default team.yaml, or else the Manager")
      .option('--conversation <name>', 'whose memory, unless the team shares one', TERMINAL)
      .option('--json', 'print JSON');
  command('show', "a team's latest entries, oldest first")
    .addOption(limitOption(`show at most this many (default: ${ENTRIES_SHOWN}; all with --json)`))
    .option('--path <file>', 'names the team by its memory.path, or as <name>.json; no file is read')
    .action(show);
  command('forget <run>', "delete one run's entry and its notes").action(
    async (run: string, options: Options) => {
      await Api.use(async (api) =>
        api.call('DELETE /v1/teams/:team/memory/:entry', { ...(await memoryOf(api, options)), entry: run }),
      );
      return options.json ? printJson({}) : say('Forgotten.');
    },
  );
}

/** With `lead`, it describes a team that the server does not keep. */
type Owner = { name: string; lead?: string; scope?: string };

async function ownerOf(api: Api, { team: given, path }: Options): Promise<Owner> {
  const team = teamOrDefault(given) ?? MANAGER_TEAM;
  const file = isTeamFile(team) ? await readTeam(team, true) : undefined;
  const named = path && basename(path, '.json');
  if (named && !given && named !== basename(file?.memory?.path ?? file?.name ?? '', '.json'))
    return ownerNamed(api, named);
  if (!file) return ownerNamed(api, team);
  if (!file.memory?.enabled)
    throw new Problem(
      'invalid',
      `Team "${file.name}" keeps no memory. Add \`memory: {enabled: true}\` to ${team}.`,
    );
  return { name: file.name, lead: leadOf(file).name, scope: file.memory.scope };
}

/** A team that was never applied, such as that of `auto --name`, is known by its runs. */
async function ownerNamed(api: Api, name: string): Promise<Owner> {
  try {
    await api.call('GET /v1/teams/:team', { team: name });
    return { name };
  } catch (error) {
    const [run] = await api.list('GET /v1/runs', 'runs', { team: name }, { max: 1 });
    if (!run) throw error;
    return { name, lead: run.agent, scope: 'conversation' };
  }
}

async function memoryOf(api: Api, options: Options) {
  const { name, ...described } = await ownerOf(api, options);
  return { team: name, conversation: options.conversation, ...described };
}

function held(entries: MemoryEntry[]): string {
  const notes = entries.filter(({ noted_by }) => noted_by).length;
  return plural(entries.length - notes, 'run') + (notes > 0 ? ` and ${plural(notes, 'note')}` : '');
}

async function show(options: Options): Promise<void> {
  const all = await Api.use(async (api) =>
    api.list('GET /v1/teams/:team/memory', 'entries', await memoryOf(api, options)),
  );
  const entries = all.slice(-(options.limit ?? (options.json ? all.length : ENTRIES_SHOWN)));
  if (options.json) return printJson(entries);
  if (entries.length === 0) return say('Nothing is remembered yet.');
  if (entries.length < all.length) say(`The latest ${entries.length} of ${held(all)}. --limit shows more.`);
  print(
    entries
      .map(
        ({ at, run_id, status, task, outcome, noted_by }) =>
          `${at.slice(0, 19)} ${run_id} ${noted_by ? `noted by ${noted_by}\n  ${outcome}` : `${status}\n  asked: ${task}\n  outcome: ${outcome}`}`,
      )
      .join('\n\n'),
  );
}
