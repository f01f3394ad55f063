import { resolve } from 'node:path';
import {
  AUTO_TEAM,
  Problem,
  SERVICES,
  type ProfileChoice,
  type ServiceName,
  type Team,
} from '@convoke/contracts';
import { channelsFromEnv, loadTeamFile } from '@convoke/teams';
import { Argument, Option, type Command } from 'commander';
import { Api } from '../client/api';
import { signInLink, usesRemoteServer } from '../client/connection';
import { Home } from '../home';
import { readTeam } from '../runs/addressing';
import { holderOf, runningServer, suspensionOf } from '../server/registry';
import { report, serviceEnv, startInProcess, untilSignalled } from '../server/services';
import { serve } from '../server/supervisor';
import { profileOption } from '../teams/team-files';
import { CONVOKE, EXIT, print, printJson, say, table } from '../terminal/output';

const DEFAULT_LISTEN = '127.0.0.1:18790';
const MAX_RUNNERS = 64;

type GatewayOptions = { listen: string; team?: string[] };

const withGatewayOptions = (command: Command) =>
  command
    .addOption(
      new Option('--listen <host:port>', "the gateway's address; :PORT alone means loopback")
        .env('CONVOKE_LISTEN')
        .default(DEFAULT_LISTEN),
    )
    .option('--team <file>', 'apply this team; may be repeated', (file, earlier: string[] = []) => [
      ...earlier,
      file,
    ]);

export function addServers(program: Command): void {
  withGatewayOptions(program.command('serve').description('run the six services as supervised processes'))
    .option('--runners <n>', 'how many worker-runners', '1')
    .option('--deliver [yes]', 'send replies to chats; with false, only log them (default: true)')
    .addOption(
      profileOption('the kind of team that the built-in team is; auto chooses for each message').env(
        'CONVOKE_PROFILE',
      ),
    )
    .action(serveAll);
  withGatewayOptions(program.command('service').description('run the named services in this process'))
    .addArgument(new Argument('<name...>').choices(SERVICES))
    .action(service);
  program
    .command('ps')
    .description("the processes of this home's server")
    .option('--json', 'print JSON')
    .action(ps);
  program
    .command('dashboard')
    .description("print a link that signs in to the running server's dashboard")
    .action(dashboard);
}

async function serveAll({
  listen,
  team: files = [],
  runners,
  deliver,
  profile,
}: GatewayOptions & { runners: string; deliver?: string | true; profile?: ProfileChoice }): Promise<void> {
  if (!/^\d+$/.test(runners) || Number(runners) < 1 || Number(runners) > MAX_RUNNERS)
    throw new Problem('invalid', `--runners takes a whole number from 1 to ${MAX_RUNNERS}.`);
  const seen = new Map<string, string>();
  for (const file of files) {
    const name = (await readTeam(file)).name.toLowerCase();
    if (seen.has(name))
      throw new Problem('invalid', `${seen.get(name)} and ${file} both define team "${name}". Rename one.`);
    seen.set(name, file);
  }
  if (deliver !== undefined) process.env.CONVOKE_DELIVER = String(deliver);
  if (profile || files.length === 0) {
    process.env.CONVOKE_PROFILE = profile ?? 'auto';
    for (const { kind } of channelsFromEnv(process.env))
      say(
        `The ${kind} bot in the environment goes to team "${AUTO_TEAM}", unless another ${kind} channel is enabled.`,
      );
  }
  await serve(new Home(), {
    listen,
    runners: Number(runners),
    teamFiles: files.map((file) => resolve(file)),
  });
}

async function service(names: ServiceName[], { listen, team: files = [] }: GatewayOptions): Promise<void> {
  const home = new Home();
  const supervised = process.connected;
  const stopped = Promise.race([
    untilSignalled(),
    new Promise((resolve) => process.once('disconnect', resolve)),
  ]);
  try {
    const teams: Team[] = [];
    // A supervisor has shown the warnings already.
    for (const file of files) teams.push(supervised ? (await loadTeamFile(file)).team : await readTeam(file));
    const REDIS_URL = process.env.REDIS_URL || (await runningServer(home))?.redis_url;
    const running = await startInProcess([...new Set(names)], {
      teams,
      env: serviceEnv(home, { REDIS_URL, CONVOKE_LISTEN: listen }),
    });
    await report({ url: running.url });
    await stopped;
    await running.stop();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    await (supervised ? report({ problem: error.message }) : Promise.resolve(say(error.message)));
    process.exitCode = EXIT.badInput;
  }
  process.exit();
}

async function dashboard(): Promise<void> {
  const home = new Home();
  if (!usesRemoteServer() && !(await runningServer(home)))
    throw new Problem(
      'unavailable',
      `No server is running on ${home.path}. Start one with \`${CONVOKE} serve\`.`,
    );
  await Api.use(async (api) => {
    await api.call('GET /v1/me');
    print(await signInLink(api.connection.url, api.connection.token));
  });
}

function ps({ json }: { json?: boolean }): void {
  const home = new Home();
  const holder = holderOf(home);
  const processes = holder?.processes ?? [];
  const suspension = holder && suspensionOf(home, holder);
  if (suspension) say(suspension);
  if (json) return printJson(processes);
  if (processes.length === 0) return say(`No server is running on ${home.path}.`);
  print(table([['SERVICE', 'PID'], ...processes.map(({ service: name, pid }) => [name, String(pid)])]));
}
