import { structuredPatch } from 'diff';
import { memo } from 'react';
import { DiffLines } from './text';

const DIFF_TIMEOUT_MS = 1000;
const MAX_LINES = 5000;

export const DiffView = memo(({ before, after }: { before: string; after: string }) => {
  const lines = structuredPatch('', '', before, after, '', '', {
    context: 3,
    timeout: DIFF_TIMEOUT_MS,
  })?.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  if (!lines || lines.length > MAX_LINES)
    return <p className="muted">Too much has changed to show line by line.</p>;
  return <DiffLines lines={lines} />;
});
