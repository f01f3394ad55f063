import type { ChangeView, RunView } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { File } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { FilePreview } from '../review/file-preview';
import { extensionOf, isRaster } from '../review/images';
import { visible } from '../ui/invisible';
import { Loaded } from '../ui/loaded';
import { path } from '../ui/path';

const MAX_FILES = 12;
const PREVIEWED_AT_FIRST = 3;
const DOCUMENTS = ['md', 'markdown', 'csv', 'tsv', 'svg'];

const isWorthShowing = ({ path }: ChangeView) => isRaster(path) || DOCUMENTS.includes(extensionOf(path));

function Files({ run, changes, hasMore }: { run: RunView; changes: ChangeView[]; hasMore: boolean }) {
  const made = changes.filter(({ after }) => after);
  const listed = [...made.filter(isWorthShowing), ...made.filter((each) => !isWorthShowing(each))].slice(
    0,
    MAX_FILES,
  );
  const [opened, open] = useState(() =>
    listed
      .filter(isWorthShowing)
      .slice(0, PREVIEWED_AT_FIRST)
      .map((each) => each.path),
  );
  // The latest comes first, where the reader is looking.
  const toggle = (file: string) =>
    open(opened.includes(file) ? opened.filter((each) => each !== file) : [file, ...opened]);
  const others = changes.length - listed.length;
  return (
    <div className="made-files" role="group" aria-label="Files">
      <div className="row">
        {listed.map((file) => (
          <button key={file.path} aria-pressed={opened.includes(file.path)} onClick={() => toggle(file.path)}>
            <File /> <span className="clip">{visible(file.path)}</span>
          </button>
        ))}
      </div>
      {opened.map((name) => {
        const file = listed.find((each) => each.path === name)?.after;
        return file && <FilePreview key={name} run={run.id} file={file} />;
      })}
      <small className="row">
        <Link href={path`/runs/${run.id}/review`}>Review the changes</Link>
        {others > 0 && <span>{`${others}${hasMore ? '+' : ''} more changed`}</span>}
        {run.branch && <code>{run.branch}</code>}
      </small>
    </div>
  );
}

/** The files that an ended run made. Only a `recent` one loads them unasked. */
export function Results({ run, recent }: { run: RunView; recent: boolean }) {
  const [asked, ask] = useState(false);
  const query = useQuery({
    // Only a retry changes them, and that ends at another time.
    queryKey: ['results', run.id, run.ended_at],
    queryFn: () => api.page('GET /v1/runs/:run/changes', 'changes', { run: run.id, limit: 200 }),
    staleTime: Infinity,
    enabled: recent || asked,
  });
  if (!recent && !asked && !query.data)
    return (
      <div className="row">
        <button onClick={() => ask(true)}>Show its files</button>
      </div>
    );
  return (
    (query.data ?? query.error) && (
      <Loaded query={query}>
        {({ items, next }) =>
          items.length > 0 ? (
            <Files run={run} changes={items} hasMore={next !== null} />
          ) : (
            asked && <small>It changed no files.</small>
          )
        }
      </Loaded>
    )
  );
}
