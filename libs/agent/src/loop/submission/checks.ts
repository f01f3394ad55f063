import { recordKind } from '@convoke/bus';
import { clipMiddle, leadOf, listOf, STOPPED_CALL } from '@convoke/contracts';
import { explainRejection } from '@convoke/domain/acceptance';
import { topActor, type CheckResult, type InboxItem, type OpenCall } from '@convoke/domain/actors';
import type { Task } from '@convoke/domain/board';
import { SPEND } from '@convoke/domain/budget';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { Files } from '@convoke/workspace';
import { z } from 'zod';
import { giveUp } from '../giving-up';
import { restoreProtected } from '../files/protected-paths';
import { awaitCue, playCheck, resultFor, takeCue } from '../../drivers/recording/playing';
import { settle } from '../results';
import { authorshipFor, pathsWrittenIn, treeWithout, type Versions } from '../files/task-files';
import type { Identity, ToolContext } from '../../tools/tool';
import type { Outcome, Step, Turn } from '../turn';

const MAX_CHECK_OUTPUT_CHARS = 6000;
const MAX_NAMED = 10;

/** How many of the top agent's answers have failed its check. A retry counts anew. */
const failedAnswers = recordKind('failed-answers', { owner: topActor, schema: () => z.number() });

/** So that no text of one command can change what the other means. */
const apart = (command: string) => `(eval '${command.replaceAll("'", `'\\''`)}')`;

function allOf(...given: (string | null | undefined)[]): string | null {
  const commands = [...new Set(given.flatMap((command) => command || []))];
  return commands.length > 1 ? commands.map(apart).join(' && ') : (commands[0] ?? null);
}

/** An old recording says so in its team's policies. That holds while it is played, and not once a fork goes on for real. */
const skipsChecks = ({ snapshot, team, playback }: Identity & Partial<Pick<Turn, 'playback'>>) =>
  snapshot.unchecked_team === team.name || (playback !== undefined && team.policies.accept_unchecked_work);

/** What the team file holds an agent's result to. Whoever answers for the team also answers for its repository. */
function standingChecks(identity: Identity): (string | undefined)[] {
  const { snapshot, team, agent, actor } = identity;
  if (skipsChecks(identity) || actor.kind === 'reviewer') return [];
  const answersForTeam = !actor.task || leadOf(team).name === agent.name;
  return [agent.check, snapshot.repository && answersForTeam ? team.repository?.check?.trim() : undefined];
}

/** A task with the terms that its result is held to: its delegator's, and its agent's own. */
export function withTerms(identity: Identity, task: Task): Task {
  if (skipsChecks(identity)) return { ...task, check: null, deliverables: [] };
  return { ...task, check: allOf(...standingChecks(identity), task.check) };
}

type CheckContext = Pick<ToolContext, 'bus' | 'run' | 'actor' | 'history'> & Pick<Turn, 'scope'>;
type Run = (files: Files) => Promise<{ passed: boolean; output: string }>;

/**
 * Checks a submitted version. A task's check sees the accepted work and the task's own, with what is protected as
 * it was. The top agent's sees all the files, however they were made.
 */
export async function checkFiles(context: CheckContext, task: Task | undefined, files: Files, run: Run) {
  if (!task) return run(files);
  const { bus, actor, scope } = context;
  const history = await context.history();
  const base = scope.view(history.at((task.worktree ? actor.files.since : task.base_version) ?? 0));
  const runWithout = async (undone: Versions) => {
    const tree = scope.view(await treeWithout(history, files, undone));
    return run(new Files({ ...files, tree: restoreProtected(tree, base, task.protected) }));
  };
  if (task.worktree) return runWithout(new Map());

  const { unfinished, abandoned } = await authorshipFor(bus, context.run.id, task.id);
  const describe = (versions: Versions) => {
    const paths = pathsWrittenIn(history, versions).flatMap((path) => scope.fromRoot(path) ?? []);
    const authors = listOf([...new Set(versions.values())], MAX_NAMED);
    return paths.length > 0 ? `the changes of ${authors} to ${listOf(paths, MAX_NAMED)}` : undefined;
  };
  const [leftOut, inherited] = [describe(unfinished), describe(abandoned)];
  let { passed, output } = await runWithout(new Map([...unfinished, ...abandoned]));
  // The task may have been given to finish what a failed one began.
  if (!passed && inherited) {
    ({ passed, output } = await runWithout(unfinished));
    output += `\n[The check saw ${inherited}, which were never accepted.]`;
  }
  if (!passed && leftOut) output += `\n[The check did not see ${leftOut}, which are not accepted yet.]`;
  return { passed, output };
}

/** Records that a submission's check begins. Returns an outcome if there is no result to be had yet. */
export async function startCheck(turn: Turn, call: OpenCall, command: string): Promise<Outcome | undefined> {
  if (call.check?.result) return undefined;
  if (turn.playback && !resultFor(turn, call)) return awaitCue(turn);
  const { version } = await turn.files();
  return turn.begin(async (step) => {
    const { change, actor } = step;
    const open = actor.calls.find(({ id }) => id === call.id) as OpenCall;
    const approval = call.approval?.kind === 'tool' ? call.approval.id : null;
    const about = { ...turn.who, call_id: call.id, tool: 'check' };
    change.emit('tool.started', { ...about, arguments: { command }, approval });
    if (turn.playback || actor.kind === 'worker') {
      if (actor.task) open.state = 'started';
      return undefined;
    }
    // Leads run where no command does.
    open.state = 'sent';
    open.check = { version };
    change.emit('check.requested', { actor: actor.id, call_id: call.id, command, version });
    return turn.park(step);
  });
}

/** What a check that has been started comes to. */
export async function resultOfCheck(
  turn: Turn,
  call: OpenCall,
  command: string,
  files: Files,
): Promise<{ passed: boolean; detail: string; ms: number }> {
  if (turn.playback) return { ...playCheck(turn, command, call), ms: 0 };
  const { passed, output, ms } = call.check?.result ?? (await checkHere(turn, call, command, files));
  const shown = clipMiddle(turn.services.secrets.redact(output), MAX_CHECK_OUTPUT_CHARS);
  return { passed, ms, detail: `The check \`${command}\` ${passed ? 'passed' : 'failed'}.\n${shown}` };
}

async function checkHere(turn: Turn, call: OpenCall, command: string, files: Files): Promise<CheckResult> {
  await turn.lease.confirm();
  const workedMs = turn.clock.stopwatch();
  const context = turn.contextFor(call);
  const run: Run = (copy) => turn.services.toolbox.check(command, copy, context);
  const result = await checkFiles({ ...context, scope: turn.scope }, turn.task, files, run);
  return { ...result, ms: workedMs() };
}

export async function recordCheck(
  step: Step,
  call: OpenCall,
  { passed, detail, ms }: { passed: boolean; detail: string; ms: number },
): Promise<void> {
  const { turn, change } = step;
  if (turn.playback) await takeCue(step);
  change.cover(SPEND.workedMs, ms);
  const about = { ...turn.who, call_id: call.id, tool: 'check' };
  change.emit('tool.finished', { ...about, outcome: passed ? 'ok' : 'failed', output: detail });
}

const isOnRunner = ({ state, check }: OpenCall) => state === 'sent' && check !== undefined && !check.result;

export function takeCheckResult(
  { actor }: Step,
  { call_id, version, result }: InboxItem & { type: 'check result' },
): void {
  const call = actor.calls.find(({ id }) => id === call_id);
  if (!call || !isOnRunner(call) || call.check?.version !== version) return;
  call.check = { version, result };
  call.state = 'cleared';
}

/** News that comes while a lead's files are checked is read at once, and may lead to more work. */
export function dropCheckForNews(step: Step): void {
  if (step.actor.unread) dropCheck(step);
}

export function dropCheck({ turn, change, actor }: Step): void {
  const call = actor.calls.find((each) => isOnRunner(each) || each.check?.result);
  if (!call) return;
  const about = { ...turn.who, call_id: call.id, tool: 'check' };
  change.emit('tool.finished', { ...about, outcome: 'unknown', output: STOPPED_CALL });
  delete call.check;
  call.state = 'cleared';
}

/** A wait for a human can come between a check and the answer, and the files can change during it. */
async function hasPassed(turn: Turn, { passed_at: checked }: OpenCall): Promise<boolean> {
  if (checked === undefined) return false;
  const history = await turn.services.workspaces.open(turn.run.id);
  for (let version = checked + 1; version <= history.version; version++)
    if (!history.pathsWrittenIn(version).every(isInTaskFolder)) return false;
  return true;
}

/** The top agent has no task for the board to judge, so its checks are applied here. Undefined lets the answer go on. */
export async function checkAnswer(turn: Turn, call: OpenCall): Promise<Outcome | undefined> {
  const command = allOf(...standingChecks(turn));
  if (!command || (await hasPassed(turn, call))) return undefined;
  const waiting = await startCheck(turn, call, command);
  if (waiting) return waiting;
  const files = await turn.files(call.check?.version);
  const result = await resultOfCheck(turn, call, command, files);
  if (turn.lease.signal.aborted) return 'go on';

  return turn.commit(async (step): Promise<Outcome> => {
    const { change, actor } = step;
    await recordCheck(step, call, result);
    const open = actor.calls.find(({ id }) => id === call.id) as OpenCall;
    delete open.check;
    if (result.passed) open.passed_at = files.version;
    else
      await sendBack(
        step,
        open,
        result.detail,
        ((await change.get(failedAnswers(change.space, turn.run.retried?.at))) ?? 0) + 1,
      );
    return 'go on';
  });
}

async function sendBack(step: Step, call: OpenCall, evidence: string, attempts: number): Promise<void> {
  const { turn, change, actor } = step;
  const rejection = explainRejection({
    agent: turn.agent,
    delegates: actor.kind !== 'worker',
    attempts,
    said: String(call.arguments.text),
    evidence,
  });
  change.put(failedAnswers(change.space, turn.run.retried?.at), attempts);
  if (!rejection.isFinal) return settle(step, call, 'failed', rejection.text);
  actor.calls = [];
  await giveUp(step, rejection.text);
}
