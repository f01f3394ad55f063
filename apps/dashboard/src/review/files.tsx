import type { FileView } from '@convoke/contracts';
import { File, FolderOpen } from 'lucide-react';
import { useAll } from '../api/queries';
import { bytes } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { FileBrowser } from './file-browser';
import { FilePreview } from './file-preview';

const isOutsideTasks = ({ path }: FileView) => !path.startsWith('tasks/');

/** All of a run's files as they are now, changed or not. */
export const Files = ({ run }: { run: string }) => (
  <Loaded
    query={useAll('GET /v1/runs/:run/files', 'files', { run })}
    empty={
      <Empty icon={FolderOpen} title="No files">
        What is attached to a request, and what agents write, appears here.
      </Empty>
    }
  >
    {(files) => (
      <FileBrowser
        label="Files"
        files={files}
        prefers={isOutsideTasks}
        marks={({ size }) => [<File />, <small>{bytes(size)}</small>]}
      >
        {(file) => <FilePreview key={file.path} run={run} file={file} />}
      </FileBrowser>
    )}
  </Loaded>
);
