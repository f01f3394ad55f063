import { hasEnded, type ChangeView, type RunView } from '@convoke/contracts';
import { useIsFetching } from '@tanstack/react-query';
import {
  Download,
  FileDiff,
  GitBranch,
  MessageSquare,
  SquareArrowRight,
  SquareDot,
  SquareMinus,
  SquarePlus,
} from 'lucide-react';
import { useEffect, useMemo, useState } from 'react';
import { Link } from 'wouter';
import { download } from '../api/download';
import { api } from '../api/gateway';
import { queries, useAll } from '../api/queries';
import { useCan } from '../api/resources';
import { useRunLog } from '../runs/use-run-log';
import { Action } from '../ui/actions';
import { plural, words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { path } from '../ui/path';
import { Segments } from '../ui/segments';
import { Status } from '../ui/status';
import { useFilters } from '../ui/use-filters';
import { Checks } from './checks';
import { FileBrowser } from './file-browser';
import { FileChanges } from './file-diff';
import { Lines } from './line-counts';
import { SendReview } from './send-review';
import { useComments } from './use-comments';

const ICONS = { added: SquarePlus, changed: SquareDot, deleted: SquareMinus, renamed: SquareArrowRight };

/** The counts and the log both grow with the change, so they are asked for once the first diff has come. */
function useHasFirstDiff(run: string, isListed: boolean): boolean {
  const [hasCome, setCome] = useState(false);
  const fetching = useIsFetching({ queryKey: ['diff', run] });
  useEffect(() => {
    // The diff's own effect has run by now, but `fetching` does not know of it yet.
    if (isListed && queries.isFetching({ queryKey: ['diff', run] }) === 0) setCome(true);
  }, [run, isListed, fetching]);
  return hasCome;
}

function useLineCounts(run: string, enabled: boolean) {
  const { data } = useAll('GET /v1/runs/:run/changes', 'changes', { run, lines: true }, { enabled });
  return useMemo(() => {
    const sum = (kind: 'added' | 'deleted') =>
      data?.reduce((total, { lines }) => total + (lines?.[kind] ?? 0), 0) ?? 0;
    return {
      lines: new Map(data?.map(({ path, lines }) => [path, lines])),
      total: { added: sum('added'), deleted: sum('deleted') },
    };
  }, [data]);
}

function Downloads({ run: { id, git } }: { run: RunView }) {
  return (
    <>
      <Action act={() => download(api.fetch('GET /v1/runs/:run/diff', { run: id }), `${id}.diff`)}>
        <Download /> Download patch
      </Action>
      {git?.commit && (
        <Action act={() => download(api.fetch('GET /v1/runs/:run/bundle', { run: id }), `${id}.bundle`)}>
          <GitBranch /> Download branch
        </Action>
      )}
    </>
  );
}

/** A run's result, as a pull request is reviewed. */
export default function Review({ run }: { run: RunView }) {
  const query = useAll('GET /v1/runs/:run/changes', 'changes', { run: run.id });
  const { length: count } = query.data ?? [];
  const hasFirstDiff = useHasFirstDiff(run.id, !query.isPending);
  const { lines, total } = useLineCounts(run.id, hasFirstDiff);
  const events = useRunLog(run.id, hasFirstDiff);
  const comments = useComments();
  const canSend = useCan('operator');
  const { values, set } = useFilters({ view: 'unified' });
  const sideBySide = values.view === 'split';

  function marks({ path, status }: ChangeView): [React.ReactNode, React.ReactNode] {
    const Icon = ICONS[status];
    const { length } = comments.written.filter((comment) => comment.path === path);
    return [
      <Icon className={status} role="img" aria-label={words(status)} />,
      <>
        {length > 0 && <MessageSquare role="img" aria-label={plural(length, 'comment')} />}
        <Lines of={lines.get(path)} />
      </>,
    ];
  }

  return (
    <>
      {run.previous_run && (
        <p className="muted">
          This run is a follow-up, and only its own changes are shown.{' '}
          <Link href={path`/runs/${run.previous_run}/review`}>Review the earlier run</Link>
        </p>
      )}
      <Checks run={run} events={events} />
      <div className="toolbar">
        <div className="row">
          {count > 0 && <h2>{plural(count, 'file')} changed</h2>}
          {count > 0 && <Lines of={total} />}
          {count > 0 && !hasEnded(run.status) && <small>so far</small>}
          {comments.written.length > 0 && (
            <Status of="needed" label={`${plural(comments.written.length, 'comment')} to send`} />
          )}
        </div>
        <div className="row">
          {count > 0 && (
            <>
              <Segments
                label="Layout"
                of={['Unified', 'Side by side']}
                chosen={sideBySide ? 'Side by side' : 'Unified'}
                choose={(layout) =>
                  set({ view: layout === 'Unified' ? 'unified' : 'split' }, { replace: true })
                }
              />
              <Downloads run={run} />
            </>
          )}
          {canSend && (count > 0 || comments.written.length > 0) && (
            <SendReview run={run} comments={comments} />
          )}
        </div>
      </div>
      <Loaded
        query={query}
        empty={
          <Empty
            icon={FileDiff}
            title={hasEnded(run.status) ? 'This run changed no files' : 'No changes yet'}
          >
            What agents add, change or delete is shown here line by line. Tasks&apos; own notes are under
            Files.
          </Empty>
        }
      >
        {(changes) => (
          <FileBrowser label="Changed files" files={changes} marks={marks}>
            {(change) => (
              <FileChanges
                key={change.path}
                run={run.id}
                change={change}
                sideBySide={sideBySide}
                comments={canSend ? comments : undefined}
              />
            )}
          </FileBrowser>
        )}
      </Loaded>
    </>
  );
}
