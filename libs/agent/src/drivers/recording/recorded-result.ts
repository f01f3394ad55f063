import { recordedInputs, playbacks, playsFirstVersion } from '@convoke/domain/runs';
import type { ToolContext, ToolResult } from '../../tools/tool';

/** What the call that is being played gave in the recorded run. Undefined unless the run is being played. */
export async function recordedResult({
  bus,
  run,
  snapshot,
}: ToolContext): Promise<(ToolResult & { isFirstVersion: boolean }) | undefined> {
  const playback = snapshot.replay_of ? await bus.read.get(playbacks(run.id)) : undefined;
  if (!playback) return undefined;
  // No further input is given until this call has ended.
  const [input] = await bus.read.items(recordedInputs(run.id), playback.given - 1, playback.given - 1);
  if (input?.type !== 'tool.finished') return undefined;
  const { output, outcome } = input.data;
  return { output, failed: outcome !== 'ok', isFirstVersion: playsFirstVersion(playback) };
}
