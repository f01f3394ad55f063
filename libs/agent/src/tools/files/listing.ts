import { z } from 'zod';
import { defineTool, EVERY_ROLE } from '../tool';
import { withFolder, withNotes, type Folder, type FoundFile } from './folders';
import { count, PAGE_CHARS } from './text';

const MAX_LISTED = 200;

const describe = ({ path, size, target }: FoundFile) =>
  target === undefined ? `${path} (${size} bytes)` : `${path} -> ${target}`;

/** A large folder shows its own files, and how many each folder in it holds. */
function listingOf({ path: folder, files, notes }: Folder): string {
  if (files.length === 0) return folder ? 'The folder is empty.' : 'The workspace is empty.';
  const whole = files.length <= MAX_LISTED && withNotes(files.map(describe), notes);
  if (whole && whole.length <= PAGE_CHARS) return whole;
  const counts = new Map<string, number>();
  for (const file of files) {
    const slash = file.path.indexOf('/', folder.length + 1);
    const name = slash < 0 ? describe(file) : file.path.slice(0, slash + 1);
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const lines = [...counts].map(([name, files]) =>
    name.endsWith('/') ? `${name} (${count(files, 'file')})` : name,
  );
  return withNotes(lines, [`${files.length} files. List a folder to see inside it.`, ...notes]);
}

export const listFiles = defineTool({
  name: 'list_files',
  description: 'List the files in the workspace, or in one folder.',
  schema: z.object({ path: z.string().optional() }),
  effect: 'read',
  roles: EVERY_ROLE,
  repeatable: true,
  run: ({ path }, context) => withFolder(context, path, listingOf),
});
