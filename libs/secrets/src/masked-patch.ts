import { MASK } from './redactor';

/** A longer line is masked in parts, which overlap by more than any credential's length. */
const MAX_HELD_BYTES = 2 ** 20;
const OVERLAP_BYTES = 2 ** 15;

/** It deletes a file that is not there, so `git apply` changes nothing, and no mask gets into a file. */
const REFUSAL = `diff --git a/${MASK} b/${MASK}
deleted file mode 100644
--- a/${MASK}
+++ /dev/null
@@ -1 +0,0 @@
-A credential is masked above, so this diff cannot be applied. Take the run's files or its branch.
`;

/** A patch with its credentials masked. One that holds none keeps every byte. */
export async function* maskedPatch(
  patch: AsyncIterable<string | Uint8Array>,
  redact: (text: string) => string,
): AsyncGenerator<Buffer> {
  const state = { isMasked: false };
  const masked = (bytes: Buffer) => {
    const text = bytes.toString();
    const shown = redact(text);
    state.isMasked ||= shown !== text;
    return shown === text ? bytes : Buffer.from(shown);
  };
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of patch) {
    held = Buffer.concat([held, typeof chunk === 'string' ? Buffer.from(chunk) : chunk]);
    const lineEnd = held.lastIndexOf('\n') + 1;
    if (lineEnd > 0) yield masked(held.subarray(0, lineEnd));
    held = held.subarray(lineEnd);
    if (held.length <= MAX_HELD_BYTES) continue;
    held = masked(held);
    yield held.subarray(0, -OVERLAP_BYTES);
    held = held.subarray(-OVERLAP_BYTES);
  }
  yield masked(held);
  if (state.isMasked) yield Buffer.from(REFUSAL);
}
