import { MAX_DIFF_LINES, type ChangeView, type FileDiff } from '@convoke/contracts';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useCallback, useLayoutEffect, useRef, useState } from 'react';
import { api } from '../api/gateway';
import type { DiffLine } from '../ui/diff-hunks';
import { DiffTable } from '../ui/diff-table';
import { bytes } from '../ui/format';
import { visible } from '../ui/invisible';
import { Loaded } from '../ui/loaded';
import { Segments } from '../ui/segments';
import { Status } from '../ui/status';
import { LineComment } from './comment';
import type { ShownFile } from './file-content';
import { DownloadFile, FileContent, useContent } from './file-preview';
import { extensionOf, isRaster } from './images';
import { Lines } from './line-counts';
import { isAt, keyOf, type Comments } from './use-comments';

const PREVIEWED = ['md', 'markdown', 'csv', 'tsv', 'svg'];
type View = 'Changes' | 'Whole file' | 'Preview';

interface Props {
  run: string;
  change: ChangeView;
  sideBySide: boolean;
  /** Absent for someone who may only look. */
  comments?: Comments;
}

function Side({ label, ...props }: { label?: string; run: string; file: ShownFile; version?: number }) {
  return (
    <div className="file-body">
      {label && (
        <small>
          {label} · {bytes(props.file.size)}
        </small>
      )}
      <Loaded query={useContent(props)}>
        {(content) => <FileContent path={props.file.path} content={content} />}
      </Loaded>
    </div>
  );
}

/** For a file that has no lines to compare. */
function Sides({ run, change: { path, before, after } }: Pick<Props, 'run' | 'change'>) {
  const differs = before && after && before.sha256 !== after.sha256;
  return (
    <>
      {!isRaster(path) && (
        <p className="file-note">This file is not compared by line: it is over 8 MB, or is not UTF-8 text.</p>
      )}
      <div className={differs ? 'pair' : undefined}>
        {before && (differs || !after) && <Side label="Before" run={run} file={before} version={0} />}
        {after && <Side label={differs ? 'After' : undefined} run={run} file={after} />}
      </div>
    </>
  );
}

function Hunks({ diff, sideBySide, comments }: Pick<Props, 'sideBySide' | 'comments'> & { diff: FileDiff }) {
  const { path, hunks, truncated, before, after } = diff;
  const extension = extensionOf(path);
  // The diff is drawn first, and coloured when its grammar has come.
  const highlighting = useQuery({
    queryKey: ['highlighting', extension],
    queryFn: async () => (await import('./languages')).highlightingFor(extension),
    staleTime: Infinity,
  }).data;
  // Thousands of lines are not drawn again for each keystroke of a comment.
  const latest = useRef(comments);
  useLayoutEffect(() => void (latest.current = comments));
  const open = useCallback(
    ({ text, ...line }: DiffLine) => latest.current?.open({ path, ...line, quote: text }),
    [path],
  );
  const own = comments?.all.filter((comment) => comment.path === path) ?? [];
  const commentAt = ({ text, ...line }: DiffLine) =>
    own.find((each) => isAt(each, { path, ...line, quote: text }));
  return (
    <>
      {truncated && (
        <p className="notice warn">
          This diff is too large to show in full. Download the file or the patch for the rest.
        </p>
      )}
      {hunks.length === 0 && (
        <p className="file-note">{before && after ? 'Its content is the same.' : 'This file is empty.'}</p>
      )}
      <DiffTable
        hunks={hunks}
        sideBySide={sideBySide && before !== null && after !== null}
        highlighting={highlighting ?? undefined}
        comment={comments && open}
        below={
          comments &&
          ((line) => {
            const comment = commentAt(line);
            return comment && <LineComment comment={comment} comments={comments} />;
          })
        }
        above={(lines) => {
          const placed = new Set(own.length > 0 ? lines.map(commentAt) : []);
          return own.map(
            (comment) =>
              comments &&
              !placed.has(comment) && (
                <LineComment key={keyOf(comment)} isApart comment={comment} comments={comments} />
              ),
          );
        }}
      />
    </>
  );
}

function notesOn({ status, before, after }: ChangeView): string[] {
  return [
    status === 'renamed' && `Renamed from ${visible(before?.path ?? '')}.`,
    after &&
      after.executable !== (before?.executable ?? false) &&
      `It is ${after.executable ? 'now' : 'no longer'} executable.`,
    typeof after?.link === 'string' && 'It is a link, and its line is where it leads.',
    typeof before?.link === 'string' && typeof after?.link !== 'string' && 'It was a link.',
  ].filter((note) => typeof note === 'string');
}

/** What a run did to one file. */
export function FileChanges({ run, change, sideBySide, comments }: Props) {
  const { path, status, before, after } = change;
  const [chosen, choose] = useState<View>('Changes');
  const context = chosen === 'Whole file' ? MAX_DIFF_LINES : undefined;
  const query = useQuery({
    queryKey: ['diff', run, before, after, context],
    queryFn: () => api.call('GET /v1/runs/:run/changes/*path', { run, path, context }),
    staleTime: Infinity,
    placeholderData: keepPreviousData,
  });
  const views: View[] = ['Changes'];
  if (before && after && query.data?.hunks.length) views.push('Whole file');
  if (after && query.data?.lines && PREVIEWED.includes(extensionOf(path))) views.push('Preview');
  const notes = notesOn(change);
  return (
    <section className="file" aria-label={visible(path)}>
      <header>
        <strong className="file-name">{visible(path)}</strong>
        <Status of={status} />
        <span className="grow">
          <Lines of={query.data?.lines} />
        </span>
        {views.length > 1 && <Segments label="View" of={views} chosen={chosen} choose={choose} />}
        <DownloadFile run={run} file={(after ?? before) as ShownFile} version={after ? undefined : 0} />
      </header>
      {notes.length > 0 && <p className="file-note">{notes.join(' ')}</p>}
      <Loaded query={query}>
        {(diff) =>
          diff.lines === null ? (
            <Sides run={run} change={change} />
          ) : chosen === 'Preview' && after ? (
            <Side run={run} file={after} />
          ) : (
            <Hunks diff={diff} sideBySide={sideBySide} comments={comments} />
          )
        }
      </Loaded>
    </section>
  );
}
