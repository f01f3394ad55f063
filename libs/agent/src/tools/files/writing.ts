import { isUtf8 } from 'node:buffer';
import { Problem } from '@convoke/contracts';
import { isExecutable } from '@convoke/workspace';
import { z } from 'zod';
import { defineTool } from '../../tool';
import { readBytes, textOf } from './text';

const writeFile = defineTool({
  name: 'write_file',
  description: 'Create a file, or replace all of it.',
  schema: z.object({ path: z.string(), content: z.string() }),
  effect: 'write',
  repeatable: true,
  overwrites: true,
  async run({ path: written, content }, context) {
    const files = await context.files();
    const path = files.target(written);
    const before = files.tree.get(path) ?? null;
    const bytes = Buffer.from(content);
    const after = await files.write(bytes, isExecutable(before));
    return { output: `Wrote ${path} (${bytes.length} bytes).`, changes: [{ path, before, after }] };
  },
});

const editFile = defineTool({
  name: 'edit_file',
  description: 'Replace one exact piece of text in a file.',
  schema: z.object({
    path: z.string(),
    old: z.string().min(1).describe('Must occur exactly once'),
    new: z.string(),
  }),
  effect: 'write',
  repeatable: true,
  async run(args, context) {
    const files = await context.files();
    const { path, entry: before } = files.find(args.path);
    const bytes = await readBytes(files, path, before);
    const text = textOf(path, bytes);
    if (!isUtf8(bytes))
      throw new Problem(
        'invalid',
        `${path} is not UTF-8, and an edit would damage it. Convert it first, or write it anew.`,
      );
    // read_file shows lines without their carriage returns, so an edit is written without them too.
    const asInFile = (piece: string) => (text.includes('\r\n') ? piece.replace(/\r?\n/g, '\r\n') : piece);
    const parts = text.split(text.includes(args.old) ? args.old : asInFile(args.old));
    if (parts.length === 1)
      throw new Problem(
        'invalid',
        `"old" does not occur in ${path}. Read the file, and copy the text exactly.`,
      );
    if (parts.length > 2)
      throw new Problem(
        'invalid',
        `"old" occurs ${parts.length - 1} times in ${path}. Include more of the text around it.`,
      );
    const after = await files.write(Buffer.from(parts.join(asInFile(args.new))), isExecutable(before));
    return { output: `Edited ${path}.`, changes: [{ path, before, after }] };
  },
});

const deleteFile = defineTool({
  name: 'delete_file',
  description: 'Delete a file.',
  schema: z.object({ path: z.string() }),
  effect: 'write',
  repeatable: true,
  overwrites: true,
  async run(args, context) {
    const { path, entry: before } = (await context.files()).find(args.path, { followLast: false });
    return { output: `Deleted ${path}.`, changes: [{ path, before, after: null }] };
  },
});

export const writeTools = [writeFile, editFile, deleteFile];
