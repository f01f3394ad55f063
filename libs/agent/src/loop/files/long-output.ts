import { createHash } from 'node:crypto';
import { clip, clipMiddle, type FileChange } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { taskFolder } from '@convoke/domain/board';
import { storeBytes } from '@convoke/workspace';
import type { Turn } from '../turn';

/** Above the file tools' own page size, so that their output is never cut twice. */
const MAX_OUTPUT_CHARS = 17_000;
const MAX_KEPT_CHARS = 2_000_000;

/** Cuts a long output for the prompt, and keeps the whole as a file in the task's folder. */
export async function fitOutput(
  turn: Turn,
  call: OpenCall,
  raw: string,
): Promise<{ output: string; kept?: FileChange }> {
  if (raw.length <= MAX_OUTPUT_CHARS) return { output: raw };
  // Redacted before it is cut, since half a secret would no longer be recognised.
  const whole = turn.services.secrets.redact(raw);
  const output = clipMiddle(whole, MAX_OUTPUT_CHARS - 200);
  const files = await turn.files();
  const bytes = Buffer.from(clip(whole, MAX_KEPT_CHARS));
  if (turn.actor.pinned_version !== null) return { output };
  const name = `${call.tool}-${createHash('sha256').update(bytes).digest('hex').slice(0, 8)}.txt`;
  const path = `${taskFolder(turn.run.id, turn.actor.task)}/output/${name}`;
  return {
    output: `${output}\n[The whole output is in ${path}]`,
    kept: { path, before: null, after: await storeBytes(files.store, files.prefix, bytes) },
  };
}
