import type { FileView } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { useState } from 'react';
import { download } from '../api/download';
import { api } from '../api/gateway';
import { Action } from '../ui/actions';
import { Loaded } from '../ui/loaded';
import { Exact, Markdown } from '../ui/text';
import { DiffView } from './diff-view';
import { contentOf, type Content } from './file-content';

/** A file as the run found it, and as it is now. */
export interface RunFile {
  path: string;
  was?: FileView;
  is?: FileView;
  change: 'added' | 'changed' | 'deleted' | 'unchanged';
}

const NOTHING: Content = { text: '' };

export function FilePreview({ run, file: { path: name, was, is, change } }: { run: string; file: RunFile }) {
  const views = [
    ...(is ? ['Preview'] : []),
    ...(is && /\.md$/i.test(name) ? ['Source'] : []),
    ...(change === 'unchanged' ? [] : ['Changes']),
  ];
  const [chosen, choose] = useState(was && change !== 'unchanged' ? 'Changes' : 'Preview');
  const view = views.includes(chosen) ? chosen : views[0];
  const fetchFile = () =>
    api.fetch('GET /v1/runs/:run/files/*path', { run, path: name, version: is ? null : 0 });
  const contents = useQuery({
    queryKey: ['file', run, name, was?.sha256, is?.sha256, is?.link],
    queryFn: () =>
      Promise.all([
        was && change !== 'unchanged' ? contentOf(run, was, 0) : NOTHING,
        is ? contentOf(run, is) : NOTHING,
      ]),
    staleTime: Infinity,
  });

  function show([before, after]: [Content, Content]) {
    if ('unshown' in after) return <p className="muted">{after.unshown}</p>;
    if ('start' in after)
      return (
        <>
          <p className="muted">This file is large, so only its start is shown. Download it for the rest.</p>
          <Exact text={after.start} />
        </>
      );
    if (view === 'Changes')
      return 'text' in before && 'text' in after ? (
        <DiffView before={before.text} after={after.text} />
      ) : (
        <p className="muted">This file was {change}. Only text of up to 1 MB can be compared.</p>
      );
    if ('image' in after) return <img className="preview" src={after.image} alt={name} />;
    return view === 'Preview' && views.includes('Source') ? (
      <Markdown text={after.text} />
    ) : (
      <Exact text={after.text} />
    );
  }

  return (
    <>
      <div className="card-head">
        <h2>{name}</h2>
        <div className="row">
          <div className="segments">
            {views.map((each) => (
              <button key={each} aria-pressed={each === view} onClick={() => choose(each)}>
                {each}
              </button>
            ))}
          </div>
          <Action act={() => download(fetchFile(), name.split('/').at(-1) ?? name)}>
            <Download /> Download
          </Action>
        </div>
      </div>
      <Loaded query={contents}>{show}</Loaded>
    </>
  );
}
