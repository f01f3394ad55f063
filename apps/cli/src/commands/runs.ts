import { hasEnded, Problem, type TaskView } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { download, refuseFileAsOut, withDestinationOptions, type Destination } from '../runs/download';
import { pendingIn, summaryOf, waysOn } from '../runs/outcome';
import { fetchBranch } from '../runs/repository';
import { headingOf, quotedLines } from '../terminal/failures';
import { limitOption } from '../terminal/options';
import { brief, EXIT, print, printJson, say, table } from '../terminal/output';
import { addDiff } from './diff';
import { addRetry } from './retry';

type Json = { json?: boolean };

export function addRuns(program: Command): void {
  const runs = program.command('runs').description('look at runs, and steer, pause or cancel them');
  const command = (signature: string, description: string) =>
    runs.command(signature).description(description).option('--json', 'print JSON');
  const control = (action: 'pause' | 'cancel', id: string, { json }: Json) =>
    Api.use(async (api) => {
      const run = await api.call(`POST /v1/runs/:run/${action}`, { run: id });
      return json ? printJson(run) : print(summaryOf(run));
    });

  command('list', 'the latest runs')
    .option('--query <words>', 'only those with these words in a request or an answer')
    .addOption(limitOption().default(50))
    .action(list);
  command('show <run>', 'a run with its tasks, their evidence and the answer').action(show);
  withDestinationOptions(command('files <run>', "list a run's files, or write them to a folder")).action(
    files,
  );
  addDiff(runs);
  command('branch <run>', "add a run's branch and recovery refs to a repository")
    .option('--repo <folder>', 'the repository', '.')
    .action(branch);
  command('message <run> <text>', 'steer a live run')
    .option('--to <agent>', 'an agent or a task, in place of the top agent')
    .action(message);
  command('pause <run>', 'start nothing new until it is resumed').action((run: string, options: Json) =>
    control('pause', run, options),
  );
  command('cancel <run>', 'end it now, with all its commands').action((run: string, options: Json) =>
    control('cancel', run, options),
  );
  addRetry(runs);
}

async function list({ json, limit, query }: Json & { limit: number; query?: string }): Promise<void> {
  const runs = await Api.use((api) =>
    api.list('GET /v1/runs', 'runs', { query: query ?? null }, { max: limit }),
  );
  if (json) return printJson(runs);
  if (runs.length === 0) return say(query ? 'No run has these words.' : 'There are no runs yet.');
  const rows = runs.map((run) => [
    run.id,
    run.status + (run.scripted ? ' (scripted)' : ''),
    run.team ?? run.agent,
    run.created_at.slice(0, 19),
    brief(run.task, 50),
  ]);
  print(table([['RUN', 'STATUS', 'TEAM', 'STARTED (UTC)', 'TASK'], ...rows]));
}

/** Its reason and its last failure are shown whole. */
function describeTask(task: TaskView): string[] {
  const { reason, evidence, status } = task;
  const last = evidence.at(-1);
  const untold = status !== 'completed' && last && !last.passed && !reason?.includes(last.detail.trim());
  return [
    headingOf(task),
    ...(reason ? [quotedLines(reason)] : []),
    ...evidence.map((each) => {
      const detail = untold && each === last ? `\n${quotedLines(each.detail)}` : ` ${brief(each.detail, 90)}`;
      return `    attempt ${each.attempt}, ${each.kind} ${each.passed ? 'passed' : 'failed'}:${detail}`;
    }),
  ];
}

async function show(id: string, { json }: Json): Promise<void> {
  const [run, pending] = await Api.use(
    async (api) => [await api.call('GET /v1/runs/:run', { run: id }), await pendingIn(api, id)] as const,
  );
  if (json) return printJson(run);
  const tasks = run.tasks.flatMap(describeTask);
  const waits =
    hasEnded(run.status) || run.waiting_on.length === 0
      ? ''
      : [...run.waiting_on.map(({ description }) => `Waiting: ${description}`), waysOn(run, pending)].join(
          '\n',
        );
  const heading = `${summaryOf(run)}\nAsked of ${run.team ?? run.agent} by ${run.requested_by}: ${brief(run.task, 200)}\nTrace: ${run.trace_id}`;
  print([heading, tasks.join('\n'), waits, run.answer].filter(Boolean).join('\n\n'));
}

function files(run: string, { json, out, force, notes }: Json & Partial<Destination>): Promise<void> {
  if (out) refuseFileAsOut(out);
  return Api.use(async (api) => {
    const all = await api.list('GET /v1/runs/:run/files', 'files', { run });
    if (out && !(await download(api, run, { out, force, notes, isFetch: true })))
      process.exitCode = EXIT.badInput;
    if (json) printJson(all);
    else if (!out)
      print(table(all.map(({ path, size, link }) => [path, link ? `-> ${link}` : String(size)])));
  });
}

function branch(id: string, { json, repo }: Json & { repo: string }): Promise<void> {
  return Api.use(async (api) => {
    const { git } = await api.call('GET /v1/runs/:run', { run: id });
    if (!git?.refs.length)
      throw new Problem(
        'not_found',
        `${id} has no branch: it had no repository, changed nothing, or has not ended.`,
      );
    if (!(await fetchBranch(api, id, repo, git.refs))) process.exitCode = EXIT.badInput;
    if (json) printJson(git);
  });
}

async function message(run: string, text: string, { json, to }: Json & { to?: string }): Promise<void> {
  const reply = await Api.use((api) => api.call('POST /v1/runs/:run/messages', { run, body: { text, to } }));
  return json ? printJson(reply) : print(`Sent to ${reply.delivered_to.join(', ')}.`);
}
