import { ROLES, type Role } from '@convoke/contracts';
import { Option, type Command } from 'commander';
import { Api } from '../client/api';
import { print, printJson, say, table } from '../terminal/output';

type Json = { json?: boolean };
type HumanOptions = Json & {
  role?: Role;
  teams?: string[];
  workers?: string[];
  identity?: string[];
  everything?: boolean;
};

const listed = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(',').flatMap((each) => each.trim() || []),
];

const fieldsOf = ({ role, teams, workers, identity, everything }: HumanOptions) => ({
  role,
  identities: identity,
  reach: teams || workers ? { teams, workers } : everything ? ('everything' as const) : undefined,
});

export function addPeople(program: Command): void {
  const humans = program.command('humans').description('who may use Convoke, and for what');
  const command = (signature: string, description: string) =>
    humans.command(signature).description(description).option('--json', 'print JSON');
  const withFields = (each: Command) =>
    each
      .addOption(new Option('--role <role>', 'what they may do (default: operator)').choices(ROLES))
      .option('--teams <names>', 'reach only these teams, with their members', listed)
      .option('--workers <names>', 'reach only these workers', listed)
      .addOption(
        new Option('--everything', 'reach every agent (the default)').conflicts(['teams', 'workers']),
      )
      .option('--identity <kind:id>', 'who they are in chat, such as telegram:12345', listed);
  const change = async (
    { json }: Json,
    work: (api: Api) => Promise<{ name: string; token?: string; warnings?: string[] } | undefined>,
  ) => {
    const human = await Api.use(work);
    for (const warning of human?.warnings ?? []) say(`warning: ${warning}`);
    if (json) return printJson(human ?? {});
    if (!human?.token) return say('Done.');
    say(`The token of ${human.name}, shown this once. They use it as CONVOKE_TOKEN:`);
    print(human.token);
  };

  command('list', 'everyone').action(list);
  withFields(command('add <name>', 'add a human, and print their token')).action(
    (name: string, options: HumanOptions) =>
      change(options, (api) => api.call('POST /v1/humans', { body: { name, ...fieldsOf(options) } })),
  );
  withFields(command('set <name>', 'change a role, a reach or identities')).action(
    (name: string, options: HumanOptions) =>
      change(options, (api) => api.call('PATCH /v1/humans/:name', { name, body: fieldsOf(options) })),
  );
  command('token <name>', 'replace their token').action((name: string, options: Json) =>
    change(options, (api) => api.call('POST /v1/humans/:name/token', { name })),
  );
  command('revoke <name>', 'end all their access, in chat too').action((name: string, options: Json) =>
    change(options, (api) => api.call('DELETE /v1/humans/:name/token', { name })),
  );
  command('remove <name>', 'remove a human').action((name: string, options: Json) =>
    change(options, (api) => api.call('DELETE /v1/humans/:name', { name })),
  );
}

async function list({ json }: Json): Promise<void> {
  const humans = await Api.use((api) => api.list('GET /v1/humans', 'humans'));
  if (json) return printJson(humans);
  const rows = humans.map(({ name, role, reach, has_token, revoked, identities }) => [
    name,
    role,
    reach === 'everything'
      ? reach
      : [...reach.teams.map((team) => `team ${team}`), ...reach.workers].join(', ') || 'nothing',
    revoked ? 'revoked' : has_token ? 'yes' : 'none',
    identities.join(', '),
  ]);
  print(table([['NAME', 'ROLE', 'REACH', 'TOKEN', 'IDENTITIES'], ...rows]));
}
