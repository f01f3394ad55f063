import type { FileView, FolderView } from '@convoke/contracts';
import type { Api } from '../client/api';

/** Folders in a task's own that hold only long tool output, and what the human sent. */
const NO_RESULTS = ['output', 'attachments'];

export interface Results {
  files: FileView[];
  folders: FolderView[];
  /** What the run began with. */
  initial: FileView[];
  /** What agents put in their tasks' folders, and `files` therefore lacks: a read-only worker's files, or a conflict. */
  setAside: string[];
  /** Whether a file at this path would be among `files`. */
  covers(path: string): boolean;
}

/** A run's files. Those of `tasks/task-*` are among them only `withNotes`. */
export async function resultsOf(api: Api, run: string, withNotes = false): Promise<Results> {
  const [files, initial, { folders = [] }] = await Promise.all([
    api.list('GET /v1/runs/:run/files', 'files', { run }),
    api.list('GET /v1/runs/:run/files', 'files', { run, version: 0 }),
    api.call('GET /v1/runs/:run/files', { run, limit: 1 }),
  ]);
  if (withNotes) return { files, folders, initial, setAside: [], covers: () => true };
  const [{ isInTaskFolder }, { TASK_FILES }] = await Promise.all([
    import('@convoke/domain/workspaces'),
    import('@convoke/domain/board'),
  ]);
  const isResult = ({ path }: FileView) => !isInTaskFolder(path);
  const earlier = new Set(initial.map(({ path }) => path));
  const isAgentsOwn = (path: string) =>
    isInTaskFolder(path) && ![...TASK_FILES, ...NO_RESULTS].includes(path.split('/')[2] ?? '');
  return {
    files: files.filter(isResult),
    folders,
    initial: initial.filter(isResult),
    covers: (path) => !isInTaskFolder(path),
    setAside: files.map(({ path }) => path).filter((path) => isAgentsOwn(path) && !earlier.has(path)),
  };
}
