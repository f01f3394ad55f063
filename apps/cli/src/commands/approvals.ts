import { asksForSetupNetwork, OUTBOUND_MESSAGE_ALIAS, Problem, type Approval } from '@convoke/contracts';
import { Option, type Command } from 'commander';
import { Api } from '../client/api';
import { locate } from '../runs/checkpoints';
import { decide, describeApproval, type Action } from '../terminal/approvals';
import { CONVOKE, print, printJson, say } from '../terminal/output';

type Options = Partial<
  Record<'checkpoint' | 'id' | 'note' | 'text', string> & Record<'all' | 'stop' | 'json', boolean>
>;

export function addApprovals(program: Command): void {
  const approvals = program.command('approvals').description('see and decide what waits for a human');
  const command = (name: string, description: string) =>
    approvals
      .command(name)
      .description(description)
      .argument('[run]')
      .option('--checkpoint <file>', 'names the run, in place of its id')
      .option('--id <id>', `one approval; ${OUTBOUND_MESSAGE_ALIAS} is the run's final answer`)
      .addOption(new Option('--all', 'all that are pending').conflicts('id'))
      .option('--json', 'print JSON');
  const deciding = (action: Action, description: string) =>
    command(action, description).action((run: string | undefined, options: Options) =>
      decideAll(action, run, options),
    );

  command('show', "a run's approvals; without a run, all that are pending").action(show);
  deciding('approve', 'let it happen').option('--note <text>', 'for the agent');
  deciding('reject', 'refuse it')
    .option('--note <text>', 'for the agent')
    .option('--stop', 'also end the run');
  deciding('request-changes', 'have the agent revise it and ask again').option(
    '--note <text>',
    'what to change',
  );
  deciding('answer', "answer an agent's question").requiredOption('--text <text>');
}

/** All of a run's approvals, oldest first. */
async function approvalsOf(api: Api, run: string): Promise<Approval[]> {
  const all = await api.list('GET /v1/approvals', 'approvals', { run });
  // An empty list would hide a wrong id.
  if (all.length === 0) await api.call('GET /v1/runs/:run', { run });
  return all;
}

/** Names that stay the same from run to run, for scripts. */
function aliasOf(approval: Approval): string | undefined {
  if (asksForSetupNetwork(approval)) return 'approval-setup-network';
  const skill = `approval-skill-${String(approval.arguments.name)}`;
  return { message: OUTBOUND_MESSAGE_ALIAS, git: 'approval-git-write', skill }[approval.kind as string];
}

function named(all: Approval[], id: string): Approval {
  const found = all.findLast((approval) => approval.id === id || aliasOf(approval) === id);
  if (!found)
    throw new Problem(
      'not_found',
      `This run has no approval ${id}. See them with \`${CONVOKE} approvals show RUN\`.`,
    );
  return found;
}

async function show(run: string | undefined, { checkpoint, id, json }: Options): Promise<void> {
  const place = run || checkpoint ? locate(run, checkpoint) : undefined;
  const all = await Api.use(
    (api) =>
      place
        ? approvalsOf(api, place.run_id)
        : api.list('GET /v1/approvals', 'approvals', { status: 'pending' }),
    place?.home,
  );
  const shown = id ? [named(all, id)] : all;
  if (json) return printJson(shown);
  if (shown.length === 0) return say('Nothing waits for a decision.');
  print(
    shown.map((approval) => (place ? '' : `${approval.run_id}\n`) + describeApproval(approval)).join('\n\n'),
  );
}

async function decideAll(action: Action, run: string | undefined, options: Options): Promise<void> {
  const { home, run_id } = locate(run, options.checkpoint);
  if (!options.id && !options.all)
    throw new Problem(
      'invalid',
      `Say which with --id ID, or use --all. See them with \`${CONVOKE} approvals show ${run_id}\`.`,
    );
  await Api.use(async (api) => {
    const all = await approvalsOf(api, run_id);
    const fits = ({ status, kind }: Approval) =>
      status === 'pending' && (action === 'reject' || (action === 'answer') === (kind === 'question'));
    const chosen = options.id ? [named(all, options.id)] : all.filter(fits);
    if (chosen.length === 0)
      throw new Problem(
        'conflict',
        `${run_id} has nothing pending to ${action}; the rest is already decided.`,
      );
    const decided: Approval[] = [];
    for (const [index, { id }] of chosen.entries()) {
      // Stopping the run closes the others, so it comes with the last.
      const approval = await decide(
        api,
        id,
        action,
        options.text ?? options.note,
        options.stop && index === chosen.length - 1,
      );
      decided.push(approval);
      if (!options.json)
        print(
          `${id} ${approval.status === 'pending' ? `has ${approval.decisions.length} of ${approval.terms.quorum} approvals` : approval.status}`,
        );
    }
    if (options.json) printJson(decided);
    const ends =
      action === 'reject' &&
      (options.stop || chosen.some(({ kind }) => kind === 'message' || kind === 'git'));
    say(ends ? `${run_id} ends as rejected.` : `To go on: ${CONVOKE} resume ${run_id}`);
  }, home);
}
