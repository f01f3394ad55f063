import { createHash } from 'node:crypto';
import { TASK_ID, type Actor, type OpenCall } from '@convoke/state';

/** Long enough to notice a cycle of several calls. */
const REMEMBERED_CALLS = 24;
const WARN_AT = 3;
const STOP_AT = 8;

const TASK_IDS = new RegExp(TASK_ID, 'g');

/**
 * Finds loops by lack of progress, never by the number of steps: a call that was made before with the
 * same result brings nothing new, and any other call clears the count.
 */
export function judgeProgress(
  progress: Actor['progress'],
  call: Pick<OpenCall, 'tool' | 'arguments'>,
  output: string,
): { warning?: string; stop?: string } {
  const entries = Object.entries(call.arguments).sort(([a], [b]) => a.localeCompare(b));
  // Delegating the same thing again differs only by the new task's id.
  const fingerprint = createHash('sha1')
    .update(JSON.stringify([call.tool, entries, output.replace(TASK_IDS, '')]))
    .digest('base64url')
    .slice(0, 8);
  if (!progress.seen.includes(fingerprint)) {
    progress.seen = [...progress.seen, fingerprint].slice(-REMEMBERED_CALLS);
    progress.stale = 0;
    return {};
  }
  if (++progress.stale >= STOP_AT) {
    return {
      stop: `it was in a loop with no progress: ${progress.stale} calls in a row (the last was ${call.tool}) repeated earlier calls with the same results`,
    };
  }
  if (progress.stale < WARN_AT) return {};
  return {
    warning:
      'Warning: you are repeating calls and getting the same results. Do something different or finish, or you will be stopped.',
  };
}
