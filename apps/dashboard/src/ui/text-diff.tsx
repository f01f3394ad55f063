import { MAX_DIFF_LINES } from '@convoke/contracts';
import { structuredPatch } from 'diff';
import { memo } from 'react';
import { DiffTable } from './diff-table';

const DIFF_TIMEOUT_MS = 1000;

/** A value in a form or a record is no file, so how its last line ends is of no interest. */
const ended = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

export default memo(function TextDiff({ before, after }: { before: string; after: string }) {
  const hunks = structuredPatch('', '', ended(before), ended(after), '', '', {
    context: 3,
    timeout: DIFF_TIMEOUT_MS,
  })?.hunks.map(({ oldStart, newStart, lines }) => ({ old_start: oldStart, new_start: newStart, lines }));
  if (!hunks || hunks.flatMap(({ lines }) => lines).length > MAX_DIFF_LINES)
    return <p className="muted">Too much has changed to show line by line.</p>;
  if (hunks.length === 0) return <p className="muted">No line has changed.</p>;
  return (
    <div className="text-diff">
      <DiffTable hunks={hunks} />
    </div>
  );
});
