import type { Bus } from '@convoke/bus';
import {
  costOf,
  hasEnded,
  MANAGER_TEAM,
  oneLine,
  runGitSchema,
  taskHasEnded,
  type Approval,
  type Run,
  type RunStanding,
  type RunView,
  type TaskView,
} from '@convoke/contracts';
import { troublesOf } from '../actors/troubles';
import { approvals } from '../approvals/approvals';
import { inOrder, RUN_ENDED, tasks, viewOfTask } from '../board/tasks';
import { BUDGET_SPENT, NANO_PER_USD, SPEND } from '../budget/spend';
import { spentCapIn } from '../budget/spent-cap';
import { branchNameOf, repositories } from '../workspaces/git';
import { causeOfRun } from './cause';
import { runs } from './runs';

function subjectOf({ kind, tool, is_check }: Approval): string {
  if (is_check) return "its task's check";
  return kind === 'tool' || kind === 'repeat'
    ? `a call of ${tool}`
    : kind === 'git'
      ? 'a git write'
      : `a ${kind}`;
}

function waitFor(approval: Approval): RunView['waiting_on'][number] {
  const { id, kind, agent, arguments: args } = approval;
  if (kind === 'question')
    return { kind, id, agent, description: `${agent} asks: ${oneLine(String(args.question), 200)}` };
  return { kind: 'approval', id, agent, description: `${agent} needs approval for ${subjectOf(approval)}` };
}

/** A run's status as a human sees it, and what it waits on. */
export async function standingOf(bus: Bus, run: Run): Promise<RunStanding> {
  // Quiet first: whatever then changes an approval also ends the quiet, and the next look sees it.
  const quiet = await bus.read.isQuiet(run.id);
  if (hasEnded(run.status)) return { status: run.status, waiting_on: [], quiet };
  const now = new Date().toISOString();
  const [asked, troubles, outage] = await Promise.all([
    bus.read.all(approvals, run.id),
    troublesOf(bus, run.id),
    quiet ? undefined : bus.outages.of(run.id),
  ]);
  // One that is past its time is about to be refused, and nobody can answer it.
  const pending = asked.filter(
    ({ status, expires_at }) => status === 'pending' && (!expires_at || expires_at > now),
  );
  const waits = pending.sort((a, b) => a.created_at.localeCompare(b.created_at)).map(waitFor);
  if (run.status === 'paused') {
    const description = run.reason ?? 'Paused';
    const wait = { id: null, agent: null, description };
    waits.push(
      description.startsWith(BUDGET_SPENT)
        ? { kind: 'budget', ...wait, cap: await spentCapIn(bus, run.id, description) }
        : { kind: 'resume', ...wait },
    );
    return { status: 'paused', waiting_on: waits, quiet };
  }
  if (outage) {
    const description = `The run waits for storage. ${outage.reason}`;
    troubles.push({ kind: 'storage', id: null, agent: null, description, since: outage.since });
  }
  if (troubles.length > 0)
    return {
      status: 'running',
      waiting_on: [...waits, ...troubles],
      quiet: false,
      stalled: quiet || Boolean(outage),
    };
  return { status: quiet && waits.length > 0 ? 'waiting_approval' : 'running', waiting_on: waits, quiet };
}

/** The board closes an ended run's tasks a moment after it ends. Nobody should see them open meanwhile. */
const closed = (task: TaskView): TaskView =>
  taskHasEnded(task.status) || task.status === 'blocked'
    ? task
    : { ...task, status: 'cancelled', reason: RUN_ENDED };

export async function viewOfRun(bus: Bus, id: string): Promise<RunView | undefined> {
  const run = await bus.read.get(runs(id));
  if (!run) return undefined;
  const [repository, standing, all, spent] = await Promise.all([
    bus.read.get(repositories(id)),
    standingOf(bus, run),
    bus.read.all(tasks, id),
    bus.read.counters(id),
  ]);
  const git = repository?.closed ? runGitSchema.parse(repository.closed) : null;
  const ordered = inOrder(all);
  const taskViews = ordered.map(viewOfTask);
  return {
    id,
    team: run.team === MANAGER_TEAM ? null : run.team,
    agent: run.agent,
    task: run.task,
    conversation: run.conversation,
    conversation_id: run.conversation_key,
    previous_run: run.previous ?? undefined,
    requested_by: run.requester.name,
    status: standing.status,
    waiting_on: standing.waiting_on,
    reason: run.reason,
    cause: await causeOfRun(bus, run, ordered),
    answer: run.answer,
    branch: git?.cleared.includes(`refs/heads/${branchNameOf(id)}`) ? branchNameOf(id) : null,
    git,
    trace_id: run.trace.trace_id,
    scripted: run.scripted,
    usage: {
      input_tokens: spent(SPEND.input),
      cached_tokens: spent(SPEND.cached),
      cache_write_tokens: spent(SPEND.cacheWrite),
      output_tokens: spent(SPEND.output),
      ...costOf(spent(SPEND.cost) / NANO_PER_USD, spent(SPEND.unpricedCalls)),
    },
    budget: run.budget,
    tasks: hasEnded(run.status) ? taskViews.map(closed) : taskViews,
    created_at: run.created_at,
    ended_at: run.ended_at,
  };
}
