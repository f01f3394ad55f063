import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { channelsOf } from '@convoke/contracts';
import { Command, Option } from 'commander';
import { Api } from '../client/api';
import { readTeam } from '../runs/addressing';
import { locate } from '../runs/checkpoints';
import { deliverAnswer } from '../runs/delivery';
import { requireConsent } from '../teams/team-consent';
import { teamOrDefault } from '../teams/team-files';
import { brief, EXIT, print, printJson, say, table } from '../terminal/output';

type Json = { json?: boolean };
type Row = Record<string, unknown>;

const LISTS = {
  channels: (api) => api.list('GET /v1/channels', 'channels'),
  pairings: (api) => api.list('GET /v1/pairings', 'pairings'),
  deliveries: (api) => api.list('GET /v1/deliveries', 'deliveries'),
} satisfies Record<string, (api: Api) => Promise<Row[]>>;

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export function addChannels(program: Command): void {
  const channels = program
    .command('channels')
    .description('chat channels, who may use them, and what they deliver');
  const command = (signature: string, description: string) =>
    channels.command(signature).description(description).option('--json', 'print JSON');
  const listing = (plural: keyof typeof LISTS, columns: string[]) => async (options: Json) =>
    show(await Api.use<Row[]>(LISTS[plural]), columns, options, `There are no ${plural}.`);

  command('list', 'every channel, and whether it is connected').action(
    listing('channels', ['name', 'kind', 'team', 'agent', 'status', 'fault']),
  );
  command('validate', "try the credentials of a team's channels, or of the server's")
    .option('--team <file>')
    .action(validate);
  command('deliver', "send a run's answer to the chats in its team's allow_from")
    .requiredOption('--run <run>', 'its id, or its checkpoint')
    .option('--team <file>', 'use the channels in this file')
    .action(deliverRun);
  command('pairings', 'who is waiting to be let in').action(
    listing('pairings', ['code', 'identity', 'name', 'channel', 'expires_at']),
  );
  command('pair <code>', 'let in whoever was given this code')
    .option('--human <name>', 'who they are: someone known, or a name for someone new')
    .addOption(new Option('--role <role>', 'for someone new').choices(['viewer', 'operator']))
    .action(async (code: string, { json, ...body }: Json) => {
      const human = await Api.use((api) => api.call('POST /v1/pairings/:code/approve', { code, body }));
      return json ? printJson(human) : print(`${human.identities.at(-1)} is now ${human.name}.`);
    });
  command('refuse <code>', 'turn away whoever was given this code').action(
    async (code: string, { json }: Json) => {
      await Api.use((api) => api.call('DELETE /v1/pairings/:code', { code }));
      return json ? printJson({}) : print('Refused.');
    },
  );
  command('undelivered', 'messages that did not arrive, or may not have').action(
    listing('deliveries', ['id', 'status', 'reason', 'text']),
  );
  command('resend <id>', 'send one of those again').action(async (id: string, options: Json) =>
    showOutcome(
      [await Api.use((api) => api.call('POST /v1/deliveries/:id/resend', { id }))],
      ['status', 'reason'],
      options,
    ),
  );
}

function show(rows: Row[], columns: string[], { json }: Json, ifNone = 'No chat channel is enabled.'): void {
  if (json) return printJson(rows);
  if (rows.length === 0) return say(ifNone);
  print(
    table([
      columns.map((name) => name.toUpperCase()),
      ...rows.map((row) => columns.map((name) => brief(textOf(row[name]), name === 'text' ? 60 : 300))),
    ]),
  );
}

function showOutcome(rows: Row[], columns: string[], options: Json): void {
  show(rows, columns, options);
  if (rows.some(({ status }) => !['ok', 'sent', 'disabled'].includes(textOf(status))))
    process.exitCode = EXIT.otherEnd;
}

async function validate({ team, ...options }: Json & { team?: string }): Promise<void> {
  const file = teamOrDefault(team);
  const definition = file ? await readTeam(file, true) : undefined;
  if (file && definition && file !== team) await requireConsent(file, definition);
  const body = { channels: definition && channelsOf(definition) };
  const { channels } = await Api.use((api) => api.call('POST /v1/channels/validate', { body }));
  showOutcome(channels, ['status', 'name', 'kind', 'detail'], options);
}

async function deliverRun({ run, team, ...options }: Json & { run: string; team?: string }): Promise<void> {
  const { home, run_id } =
    existsSync(run) || run.includes('.agentteam/')
      ? locate(undefined, run)
      : locate(basename(run, '.json'), undefined);
  const channels = team ? channelsOf(await readTeam(team, true)) : undefined;
  showOutcome(
    await Api.use((api) => deliverAnswer(api, run_id, channels), home),
    ['status', 'channel', 'chat', 'reason'],
    options,
  );
}
