import { MANAGER_TEAM, Problem, type Submission, type Team } from '@convoke/contracts';
import { HUMAN, inboxes, type OpenCall } from '@convoke/domain/actors';
import { describeSetbacks, delegationCounts, tasks, type Task } from '@convoke/domain/board';
import { conclude } from '@convoke/domain/runs';
import { Files, pathMatcher } from '@convoke/workspace';
import { askHuman, ruleFor } from '../approvals';
import { saveBackgroundWork } from '../background';
import { checkAnswer, recordCheck, resultOfCheck, startCheck, withTerms } from './checks';
import { describeOwnConflicts } from '../files/conflicts';
import { awaitsGitApproval, propose } from './proposal';
import { tell } from '../results';
import type { Outcome, Step, Turn } from '../turn';

/** A submission waits, is approved and is recovered as a call is, so it is kept among the calls. No tool can have this name. */
export const SUBMIT = '(submit)';

/** Turns a reply with no tool call into the actor's submission. */
export async function openSubmission(step: Step, text: string): Promise<void> {
  const { turn, actor } = step;
  const call: OpenCall = {
    id: `submit-${actor.steps}`,
    step: actor.steps,
    tool: SUBMIT,
    arguments: { text },
    state: 'cleared',
    detached: true,
  };
  saveBackgroundWork(step);
  actor.calls.push(call);
  const check = turn.task?.check;
  const guardedTeam = actor.task ? undefined : await teamThatGuardsMessages(step);
  if (guardedTeam)
    askHuman(step, call, { kind: 'message', tool: 'send_message', arguments: { text } }, guardedTeam);
  else if (check && ruleFor(turn, 'run_command'))
    askHuman(step, call, { kind: 'tool', tool: 'run_command', arguments: { command: check } });
  if (call.state === 'asked') actor.owes_reply = [];
}

/** A team's rule on outgoing messages also holds when its work goes out in the Manager's answer. */
export async function teamThatGuardsMessages({ turn, change }: Step): Promise<Team | undefined> {
  const guarding = turn.snapshot.teams.filter(({ policies }) => policies.require_approval_for_messages);
  if (guarding.length === 0 || turn.run.team !== MANAGER_TEAM) return guarding[0];
  const involved = new Set([MANAGER_TEAM, ...(await change.peekAll(tasks)).map(({ team }) => team)]);
  const bound = guarding.filter(({ name }) => involved.has(name));
  return bound.find(({ policies }) => policies.approval_mode === 'manual') ?? bound[0];
}

export async function submit(turn: Turn, call: OpenCall): Promise<Outcome> {
  if (turn.actor.unread && !call.approval) return turn.commit((step) => withdraw(step, call));
  if (turn.task) return submitTask(turn, withTerms(turn, turn.task), call);
  const sentBack = await checkAnswer(turn, call);
  if (sentBack) return sentBack;
  return turn.begin((step) => (awaitsGitApproval(turn, call) ? propose(step, call) : answer(step, call)));
}

/** Something came in after the reply was written, so the model gets to read it first. */
function withdraw(step: Step, call: OpenCall): Outcome {
  const { turn, change, actor } = step;
  actor.calls = actor.calls.filter(({ id }) => id !== call.id);
  if (
    actor.owes_reply.includes(HUMAN) &&
    !actor.interrupted &&
    !turn.team.policies.require_approval_for_messages
  ) {
    change.emit('agent.said', { ...turn.who, text: String(call.arguments.text) });
    actor.owes_reply = [];
  }
  tell(
    step,
    'Your last reply crossed with the above and was not taken as your result. Take it into account, then reply again in full.',
  );
  return 'go on';
}

/** Guards the inbox and the board, so that a run cannot end with a message unread or a task open. */
async function answer(step: Step, call: OpenCall): Promise<Outcome> {
  const { turn, change, actor } = step;
  if ((await change.peekLength(inboxes(turn.run.id, actor.id))) > 0) return 'go on';
  const desk = await change.get(delegationCounts(turn.run.id, actor.id));
  if (desk?.open) return withdraw(step, call);
  const outcome = await turn.park(step);
  if (outcome !== 'parked') return outcome;
  const setbacks = desk ? describeSetbacks(await change.peekAll(tasks), '; ') : '';
  actor.calls = [];
  await conclude(change, {
    status: setbacks ? 'completed_with_failures' : 'completed',
    answer: String(call.arguments.text),
    reason: setbacks || null,
  });
  return outcome;
}

async function submitTask(turn: Turn, task: Task, call: OpenCall): Promise<Outcome> {
  const waiting = task.check && (await startCheck(turn, call, task.check));
  if (waiting) return waiting;

  const files = await turn.files(call.check?.version);
  const { evidence, ms } = await examine(turn, task, call, files);
  if (turn.lease.signal.aborted) return 'go on';
  if (task.worktree && evidence.every(({ passed }) => passed)) {
    const detail = await turn.services.toolbox.commitWork(task.title, turn.contextFor(call));
    if (detail) evidence.push({ kind: 'conflicts', passed: false, detail, version: files.version });
  }

  const record = async (step: Step) => {
    const { change, actor } = step;
    const submission = {
      result: String(call.arguments.text) + describeOwnConflicts(turn, files),
      version: files.version,
      files: actor.files.changed,
      evidence,
    };
    const last = evidence.findLast(({ kind }) => kind !== 'conflicts');
    if (task.check && last) await recordCheck(step, call, { ...last, ms });
    Object.assign(actor.calls.find(({ id }) => id === call.id) ?? {}, { state: 'sent', check: undefined });
    actor.owes_reply = [];
    change.emit('board.asked', {
      actor: actor.id,
      commands: [{ call_id: call.id, command: { type: 'submit', submission } }],
    });
    return turn.park(step);
  };
  return task.check ? turn.commit(record) : turn.begin(record);
}

/** What the runtime itself sees in the submitted version. The board judges by this, not by what the agent says. */
async function examine(
  turn: Turn,
  task: Task,
  call: OpenCall,
  files: Files,
): Promise<{ evidence: Submission['evidence']; ms: number }> {
  const { version } = files;
  const evidence: Submission['evidence'] = [];
  if (task.deliverables.length > 0) {
    const missing = task.deliverables.filter((path) => !exists(files, path));
    const detail =
      missing.length > 0
        ? `These deliverables are missing: ${missing.join(', ')}`
        : 'Every deliverable exists.';
    evidence.push({ kind: 'deliverables', passed: missing.length === 0, detail, version });
    if (missing.length > 0) return { evidence, ms: 0 };
  }
  if (!task.check) return { evidence, ms: 0 };
  const { ms, ...result } = await resultOfCheck(turn, call, task.check, files);
  return { evidence: [...evidence, { kind: 'check', ...result, version }], ms };
}

/** A deliverable is a file, a folder with something in it, or a glob with a match. A dangling link is none. */
function exists(files: Files, path: string): boolean {
  try {
    const resolved = files.resolve(path);
    if (files.tree.get(resolved) || files.tree.isFolder(resolved)) return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  if (!path.includes('*')) return false;
  const matches = pathMatcher([path]);
  return [...files.tree.entries()].some(([each, entry]) => entry.type !== 'link' && matches(each));
}
