import { createHash } from 'node:crypto';
import type { Actor, OpenCall, Repeats } from '@convoke/domain/actors';
import { TASK_ID } from '@convoke/domain/board';

/** Long enough to notice a cycle of several calls. */
const REMEMBERED_CALLS = 24;
const REPEATS = { warnAt: 3, stopAt: 8 };
const FAILING_REPLIES = { warnAt: 10, stopAt: 20 };
/** Waiting for a command in the background means asking the same thing again. */
const PATIENCE_WHILE_WAITING = 5;
/** A command's numbers may be ids, or a count that is getting somewhere. Warned, an agent can loop in the shell. */
const PATIENCE_WITH_NUMBERS = 5;
const NUMBERS = /[\da-f]{4,}|\d+/gi;

/** What differs between two runs of one call whatever they did: a new task's id, timings, and a kept output's name. */
const INCIDENTAL = new RegExp(
  [
    TASK_ID.source,
    /\b\d{1,9}(\.\d{1,9})? ?(ns|µs|ms|s|secs?|seconds?)\b/.source,
    /\bduration_ms:? [\d.]+/.source,
    /\d\d:\d\d:\d\d(\.\d+)?/.source,
    /-[\da-f]{8}\.txt\]/.source,
  ].join('|'),
  'g',
);

export interface Judgement {
  warning?: string;
  stop?: string;
}

type Call = Pick<OpenCall, 'tool' | 'arguments' | 'step'>;

/** Finds loops by lack of progress, never by the number of steps. */
export function judgeProgress(
  { progress, background = [] }: Pick<Actor, 'progress' | 'background'>,
  call: Call,
  { output, failed, changedFiles }: { output: string; failed: boolean; changedFiles: boolean },
): Judgement {
  const patience = background.length > 0 ? PATIENCE_WHILE_WAITING : 1;
  const result = output.replace(INCIDENTAL, '');
  const gist = call.tool === 'run_command' ? result.replace(NUMBERS, '') : result;
  if (changedFiles || !progress.alike) progress.alike = { seen: [], stale: 0 };
  return {
    ...judgeFailures(progress, call, failed && !changedFiles),
    ...judgeRepeats(
      progress.alike,
      call,
      gist,
      patience * PATIENCE_WITH_NUMBERS,
      'the same results but for their numbers',
    ),
    ...judgeRepeats(progress, call, result, patience, 'the same results'),
  };
}

/** After a human's word, the same calls may well be called for. */
export function clearRepeats({ progress }: Pick<Actor, 'progress'>): void {
  progress.stale = 0;
  delete progress.alike;
}

/** A call that was made before with the same result brings nothing new, and any other call clears the count. */
function judgeRepeats(
  progress: Repeats,
  call: Call,
  result: string,
  patience: number,
  same: string,
): Judgement {
  const entries = Object.entries(call.arguments).sort(([a], [b]) => a.localeCompare(b));
  const fingerprint = createHash('sha1')
    .update(JSON.stringify([call.tool, entries, result]))
    .digest('base64url')
    .slice(0, 8);
  if (!progress.seen.includes(fingerprint)) {
    progress.seen = [...progress.seen, fingerprint].slice(-REMEMBERED_CALLS);
    progress.stale = 0;
    return {};
  }
  if (++progress.stale >= REPEATS.stopAt * patience) {
    return {
      stop: `it was in a loop with no progress: ${progress.stale} calls in a row (the last was ${call.tool}) repeated earlier calls with ${same}`,
    };
  }
  if (progress.stale < REPEATS.warnAt * patience) return {};
  return {
    warning: `Warning: you are repeating calls and getting ${same}. Do something different or finish, or you will be stopped.`,
  };
}

/** Counts replies, not calls: the model cannot learn from a failure before its next reply. */
function judgeFailures(progress: Actor['progress'], call: Call, fruitless: boolean): Judgement {
  const { replies = 0, step } = progress.failing ?? {};
  if (!fruitless) progress.failing = { replies: 0, step: call.step };
  if (!fruitless || step === call.step) return {};
  progress.failing = { replies: replies + 1, step: call.step };
  // The count is of earlier replies, since a later call of this one may yet succeed.
  if (replies >= FAILING_REPLIES.stopAt) {
    return {
      stop: `it was in a loop with no progress: in ${replies} replies in a row every call failed (the last was ${call.tool}), and no file changed`,
    };
  }
  if (replies < FAILING_REPLIES.warnAt) return {};
  return {
    warning: `Warning: every call in your last ${replies} replies has failed. Find out why, or finish and say what stops you, or you will be stopped.`,
  };
}
