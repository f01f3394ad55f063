import type { Submission } from '@convoke/contracts';
import { examineDeliverables } from '@convoke/domain/acceptance';
import type { OpenCall } from '@convoke/domain/actors';
import type { Task } from '@convoke/domain/board';
import type { Files } from '@convoke/workspace';
import { describeOwnConflicts } from '../files/conflicts';
import { openCall, park, type Next, type Step } from '../step';
import { recordCheck, termsOf } from './checks';

type Evidence = Submission['evidence'];

const allPassed = (evidence: Evidence) => evidence.every(({ passed }) => passed);

/** Gathers the evidence on a task's result. The board judges by this, not by what the agent says. */
export async function submitTask(step: Step, task: Task, call: OpenCall): Promise<Next> {
  const { turn, driver } = step;
  const { check, deliverables } = termsOf(step);
  if (!check && !task.worktree) {
    const files = await turn.files();
    return handIn(step, call, files, examineDeliverables(files, deliverables));
  }
  const waiting = check && (await driver.startCheck(step, call, check));
  if (waiting) return waiting;

  return async () => {
    const files = await turn.files(call.check?.version);
    const { version } = files;
    const evidence = examineDeliverables(files, deliverables);
    const checked =
      check && allPassed(evidence) ? await driver.runCheck(turn, call, check, files) : undefined;
    if (turn.lease.signal.aborted) return undefined;
    if (checked) evidence.push({ kind: 'check', passed: checked.passed, detail: checked.detail, version });
    const last = evidence.at(-1);
    if (task.worktree && allPassed(evidence)) {
      const detail = await turn.services.toolbox.commitWork(task.title, turn.contextFor(call));
      if (detail) evidence.push({ kind: 'conflicts', passed: false, detail, version });
    }
    return async (next) => {
      if (check && last) await recordCheck(next, call, { ...last, ms: checked?.ms ?? 0 });
      return handIn(next, call, files, evidence);
    };
  };
}

function handIn(step: Step, call: OpenCall, files: Files, evidence: Evidence): Promise<Next> {
  const { turn, change, actor } = step;
  const submission = {
    result: String(call.arguments.text) + describeOwnConflicts(turn, files),
    version: files.version,
    files: actor.files.changed,
    evidence,
  };
  Object.assign(openCall(step, call), { state: 'sent', check: undefined });
  actor.owes_reply = [];
  change.emit('board.asked', {
    actor: actor.id,
    commands: [{ call_id: call.id, command: { type: 'submit', submission } }],
  });
  return park(step);
}
