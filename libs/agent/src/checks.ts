import { recordKind } from '@convoke/bus';
import { clipMiddle, SPEND, type OpenCall, type Task } from '@convoke/state';
import type { Files } from '@convoke/workspace';
import { giveUp } from './giving-up';
import { awaitCue, playCheck, resultFor, takeCue } from './replay/playing';
import { settle } from './results';
import type { Identity } from './tool';
import type { Outcome, Turn } from './turn';

const MAX_CHECK_OUTPUT_CHARS = 6000;

/** How many answers of a run's only agent have failed its check. */
const failedAnswers = recordKind<number>('failed-answers');

const ownCheck = ({ team, agent, actor }: Identity): string | undefined =>
  actor.kind === 'worker' && !team.policies.accept_unchecked_work ? agent.check : undefined;

/** So that no text of one command can change what the other means. */
const apart = (command: string) => `(eval '${command.replaceAll("'", `'\\''`)}')`;

/** A task with the terms that its result is held to: its delegator's, and its agent's own check. */
export function withTerms(identity: Identity, task: Task): Task {
  if (identity.team.policies.accept_unchecked_work) return { ...task, check: null, deliverables: [] };
  const own = ownCheck(identity);
  if (!own || own === task.check) return task;
  return { ...task, check: task.check ? `${apart(own)} && ${apart(task.check)}` : own };
}

export async function runCheck(turn: Turn, command: string, files: Files, call: OpenCall) {
  if (turn.playback) return playCheck(turn, command, call);
  const { passed, output } = await turn.services.toolbox.check(command, files, turn.contextFor(call));
  const shown = clipMiddle(turn.services.secrets.redact(output), MAX_CHECK_OUTPUT_CHARS);
  return { passed, detail: `The check \`${command}\` ${passed ? 'passed' : 'failed'}.\n${shown}` };
}

/** A run's only agent has no task for the board to judge, so its check is applied here. Undefined lets the answer go on. */
export async function checkAnswer(turn: Turn, call: OpenCall): Promise<Outcome | undefined> {
  const command = ownCheck(turn);
  if (!command || call.proposal) return undefined;
  if (turn.playback && !resultFor(turn, call)) return awaitCue(turn);
  const about = { ...turn.who, call_id: call.id, tool: 'check' };
  const parked = await turn.begin(({ change }) => {
    change.emit('tool.started', { ...about, arguments: { command }, approval: null });
  });
  if (parked) return parked;
  const startMs = Date.now();
  const { passed, detail } = await runCheck(turn, command, await turn.files(), call);
  if (turn.lease.signal.aborted) return 'go on';

  return turn.commit(async (step) => {
    const { change } = step;
    if (turn.playback) await takeCue(step);
    change.cover(SPEND.workedMs, Date.now() - startMs);
    change.emit('tool.finished', { ...about, outcome: passed ? 'ok' : 'failed', output: detail });
    if (passed) return undefined;
    const attempts = ((await change.get(failedAnswers(turn.run.id))) ?? 0) + 1;
    const allowed = turn.agent.max_attempts;
    change.put(failedAnswers(turn.run.id), attempts);
    if (attempts >= allowed) {
      step.actor.calls = [];
      await giveUp(step, `not accepted after ${attempts} of ${allowed} attempts. ${detail}`);
    } else {
      const told = `Your result was not accepted (attempt ${attempts} of ${allowed}).\n${detail}\nMend this with your tools, then reply again.`;
      await settle(step, call, 'failed', told);
    }
    return 'go on';
  });
}
