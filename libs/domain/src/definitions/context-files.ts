import { Problem, type Agent } from '@convoke/contracts';
import { etagOf } from './etags';
import { isSameName } from './names';

export type ContextFiles = Agent['context_files'];

const MAX_CONTEXT_FILES = 20;
export const TEAM_FILE = 'TEAM.md';

export const etagOfFile = (files: ContextFiles, name: string): string | undefined =>
  Object.hasOwn(files, name) ? etagOf([name, files[name]]) : undefined;

/** A null `content` deletes the file. */
export function withContextFile(files: ContextFiles, name: string, content: string | null): ContextFiles {
  if (isSameName(name, TEAM_FILE))
    throw new Problem('conflict', `${TEAM_FILE} follows the team's roster. Change the team.`);
  const { [name]: earlier, ...others } = files;
  if (content === null && earlier === undefined)
    throw new Problem('not_found', `There is no file ${name} to delete.`);
  if (Object.keys(others).length >= MAX_CONTEXT_FILES)
    throw new Problem('too_large', `An agent may have ${MAX_CONTEXT_FILES} context files.`);
  return content === null ? others : { ...files, [name]: content };
}
