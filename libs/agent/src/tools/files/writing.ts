import { Problem } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/state';
import { ignoringIn, isExecutable } from '@convoke/workspace';
import { z } from 'zod';
import { defineTool } from '../../tool';

export const writeFile = defineTool({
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
    const isNewInRepository = context.snapshot.repository && !before && !isInTaskFolder(path);
    if (isNewInRepository && (await ignoringIn(files.store, files.tree))(path))
      throw new Problem(
        'invalid',
        `${path} was not written: git ignores it, so it would not reach the branch. Choose another path, or change .gitignore first. For a trial, use a command.`,
      );
    const bytes = Buffer.from(content);
    const after = await files.write(bytes, isExecutable(before));
    return { output: `Wrote ${path} (${bytes.length} bytes).`, changes: [{ path, before, after }] };
  },
});

export const deleteFile = defineTool({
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
