import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { lazy, Suspense, useState, type ReactNode } from 'react';
import { download } from '../api/download';
import { api } from '../api/gateway';
import { Action } from '../ui/actions';
import { bytes } from '../ui/format';
import { visible } from '../ui/invisible';
import { Loaded } from '../ui/loaded';
import { Segments } from '../ui/segments';
import { Markdown } from '../ui/text';
import { contentOf, type Content, type ShownFile } from './file-content';
import { extensionOf } from './images';

/** Longer Markdown would hold up the page while it is parsed. */
const MAX_MARKDOWN_CHARS = 100_000;

const TablePreview = lazy(() => import('./table-preview'));

interface Props {
  run: string;
  file: ShownFile;
  /** Of the run's files, 0 being what it began with. The latest by default. */
  version?: number;
}

export const useContent = ({ run, file, version }: Props, enabled = true) =>
  useQuery({
    queryKey: ['file', run, file.path, file.sha256, file.link],
    queryFn: () => contentOf(run, file, version),
    staleTime: Infinity,
    enabled,
  });

/** Undefined for what is best read as it is written. HTML is among that: it is never made into a page. */
function rendered(path: string, { text, image, isCut }: Content): ReactNode {
  if (image) return <img className="preview" src={image} alt={visible(path)} />;
  if (text === undefined) return undefined;
  const extension = extensionOf(path);
  if (extension === 'csv' || extension === 'tsv')
    return (
      <Suspense fallback={<p className="loading">Loading…</p>}>
        <TablePreview path={path} text={text} isCut={isCut} />
      </Suspense>
    );
  if ((extension === 'md' || extension === 'markdown') && text.length <= MAX_MARKDOWN_CHARS)
    return <Markdown text={text} />;
  return undefined;
}

export function FileContent({
  path,
  content,
  asSource,
}: {
  path: string;
  content: Content;
  asSource?: boolean;
}) {
  const { unshown, isCut, text = '' } = content;
  if (unshown) return <p className="muted">{visible(unshown)}</p>;
  return (
    <>
      {isCut && (
        <p className="muted">This file is large, so only its start is shown. Download it for the rest.</p>
      )}
      {(!asSource && rendered(path, content)) || (
        <pre className="exact" tabIndex={0}>
          {visible(text.replaceAll('\r\n', '\n'))}
        </pre>
      )}
    </>
  );
}

export const DownloadFile = ({ run, file: { path }, version }: Props) => (
  <Action
    act={() =>
      download(
        api.fetch('GET /v1/runs/:run/files/*path', { run, path, version }),
        path.split('/').at(-1) ?? path,
      )
    }
  >
    <Download /> Download
  </Action>
);

/** One of a run's files under its name, with a download: an image, a table, Markdown or text. Nothing in it can run. */
export function FilePreview(props: Props) {
  const { path, size } = props.file;
  const [view, choose] = useState<'Preview' | 'Source'>('Preview');
  const query = useContent(props);
  const hasSource = query.data?.text !== undefined && rendered(path, query.data) !== undefined;
  return (
    <section className="file" aria-label={visible(path)}>
      <header>
        <strong className="file-name">{visible(path)}</strong>
        <small className="grow">{bytes(size)}</small>
        {hasSource && <Segments label="View" of={['Preview', 'Source']} chosen={view} choose={choose} />}
        <DownloadFile {...props} />
      </header>
      <div className="file-body">
        <Loaded query={query}>
          {(content) => (
            <FileContent path={path} content={content} asSource={hasSource && view === 'Source'} />
          )}
        </Loaded>
      </div>
    </section>
  );
}
