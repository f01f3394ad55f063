import type { Change } from '@convoke/bus';
import { Board, type Surroundings } from './board';
import { endWait } from './waiting';

/** Runs a rule on a run's board, and adds all that it decided to the change. */
export async function applyToBoard<T>(
  change: Change,
  surroundings: Surroundings,
  rule: (board: Board) => Promise<T>,
): Promise<T> {
  const board = await Board.open(change, surroundings);
  const result = await rule(board);
  for (const actor of await board.writeBack()) await endWait(board, actor, 'No task is running.');
  return result;
}
