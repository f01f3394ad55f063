import { actors, FRESH_START, halts, type Actor } from '../actors/actors';
import { deliver } from '../actors/inbox';
import { skillsOf } from '../definitions/skills';
import type { Board } from './board';

const CUT_OFF = 'The work stopped before this had a result. Do it again if it is still needed.';

/**
 * Has a stopped actor go on with its history, so that it knows what it has done. Nothing that it had only asked for
 * is carried out, whether approved or not. It reads `note` at once, or else with the news of its tasks.
 */
export async function resumeActor(board: Board, id: string, note: string): Promise<Actor> {
  const { change, run } = board;
  const actor = await change.require(actors(run.id, id));
  const { moving, awaited, waiter } = await board.countsOf(id);
  change.delete(halts(run.id, id));
  const skills = skillsOf(board.snapshot, actor.team, actor.agent);
  change.put(actors(run.id, id), { ...actor, ...FRESH_START, skills, stepped_at: change.now });
  const urgent = moving === 0;
  for (const { id: call_id } of actor.calls) {
    const willBeAnswered = !urgent && (awaited.includes(call_id) || call_id === waiter);
    // A true result that is in its inbox already comes first, and this one is then dropped.
    if (!willBeAnswered)
      deliver(change, actor, { type: 'call result', call_id, output: CUT_OFF, failed: true }, false);
  }
  deliver(change, actor, { type: 'task news', call_id: null, text: note, failed: false, urgent }, urgent);
  return actor;
}
