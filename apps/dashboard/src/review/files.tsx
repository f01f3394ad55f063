import type { FileView } from '@convoke/contracts';
import { FolderOpen } from 'lucide-react';
import { useAll } from '../api/queries';
import { bytes, words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Picker } from '../ui/picker';
import { DiffView } from '../ui/diff-view';
import { FilePreview, useContent } from './file-preview';

interface RunFile {
  path: string;
  was?: FileView;
  is?: FileView;
  change: 'added' | 'changed' | 'deleted' | 'unchanged';
}

function Changes({ run, was, is }: { run: string; was: FileView; is: FileView }) {
  const [before, after] = [
    useContent({ run, file: was, version: 0 }).data,
    useContent({ run, file: is }).data,
  ];
  return before?.text && after?.text && <DiffView before={before.text} after={after.text} />;
}

/** What the run made or changed comes first, and tasks' own folders after the rest of that. */
const rank = ({ change, path }: RunFile) => (change === 'unchanged' ? 2 : path.startsWith('tasks/') ? 1 : 0);

function compare(first: FileView[], last: FileView[]): RunFile[] {
  const [before, after] = [first, last].map((files) => new Map(files.map((file) => [file.path, file])));
  return [...new Set([...last, ...first].map((file) => file.path))]
    .map((name): RunFile => {
      const [was, is] = [before?.get(name), after?.get(name)];
      const same = was?.sha256 === is?.sha256 && was?.link === is?.link;
      return {
        path: name,
        was,
        is,
        change: !was ? 'added' : !is ? 'deleted' : same ? 'unchanged' : 'changed',
      };
    })
    .sort((a, b) => rank(a) - rank(b));
}

export function Files({ run }: { run: string }) {
  const first = useAll('GET /v1/runs/:run/files', 'files', { run, version: 0 });
  const last = useAll('GET /v1/runs/:run/files', 'files', { run });
  return (
    <Loaded
      query={{
        data: first.data && last.data && compare(first.data, last.data),
        error: first.error ?? last.error,
        refetch: () => Promise.all([first.refetch(), last.refetch()]),
      }}
      empty={
        <Empty icon={FolderOpen} title="No files">
          What is attached to a request, and what agents write, appears here.
        </Empty>
      }
    >
      {(files) => (
        <Picker
          label="Files"
          items={files}
          keyOf={(file) => file.path}
          entry={({ path, change, is, was }) => [path, `${words(change)} · ${bytes((is ?? was)?.size ?? 0)}`]}
        >
          {({ path, was, is, change }) => (
            <>
              {was && is && change === 'changed' && <Changes run={run} was={was} is={is} />}
              <FilePreview key={path} run={run} file={(is ?? was) as FileView} version={is ? undefined : 0} />
            </>
          )}
        </Picker>
      )}
    </Loaded>
  );
}
