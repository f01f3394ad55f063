import type { OpenCall } from '@convoke/domain/actors';
import type { Step } from './step';

/** The id with which `read_process` reports on all of an agent's background commands. */
export const ALL_PROCESSES = 'all';

export const startsBackground = ({ tool, arguments: given }: OpenCall): boolean =>
  tool === 'run_command' && given.background === true;

/**
 * What a background command writes is saved by the agent's next call to its sandbox, so the runtime makes one before
 * a submission. As an ordinary call it is recorded, recovered and replayed.
 */
export function saveBackgroundWork({ turn, actor }: Step): void {
  if (!actor.started_background || actor.kind !== 'worker' || !turn.tools.has('read_process')) return;
  actor.calls.push({
    id: `save-${actor.steps}`,
    step: actor.steps,
    tool: 'read_process',
    arguments: { id: ALL_PROCESSES },
    state: 'cleared',
    detached: true,
    quiet: true,
  });
}
