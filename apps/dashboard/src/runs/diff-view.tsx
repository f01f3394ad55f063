import { spelledOut } from '@convoke/contracts';
import { structuredPatch } from 'diff';
import { memo } from 'react';

const DIFF_TIMEOUT_MS = 1000;
const MAX_LINES = 5000;
const CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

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
  return (
    <pre className="exact diff">
      {lines.map((line, index) => (
        <span key={index} className={CLASSES[line[0] ?? '']}>
          {spelledOut(`${line}\n`)}
        </span>
      ))}
    </pre>
  );
});
