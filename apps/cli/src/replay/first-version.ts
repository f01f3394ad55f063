import type { RunEvent } from '@convoke/contracts';

/** What `read_file` says beside a file's own lines. */
const REMARK = /\n\[[^\n]*\]$/;

/** A page holds fewer lines now that they are numbered, so only those that both have are compared. */
function isSamePage(recorded: string, replayed: string): boolean {
  const unnumbered = replayed.replace(/^\d+\t/gm, '') || '(no output)';
  const [before, now] = [recorded, unnumbered].map((page) => page.replace(REMARK, '').replace(/…$/, '')) as [
    string,
    string,
  ];
  return REMARK.test(replayed) ? before.startsWith(now) : recorded === unnumbered;
}

/** The runtime has reworded its results and reasons since version 1, so their outcomes and the files read count. */
export function isSameInOtherWords(recorded: RunEvent, replayed: RunEvent): boolean {
  if (recorded.type === 'run.ended' && replayed.type === 'run.ended')
    return recorded.data.status === replayed.data.status && recorded.data.answer === replayed.data.answer;
  if (recorded.type !== 'tool.finished' || replayed.type !== 'tool.finished') return false;
  const { tool, outcome, output } = recorded.data;
  if (outcome !== replayed.data.outcome) return false;
  return tool !== 'read_file' || outcome !== 'ok' || isSamePage(output, replayed.data.output);
}
