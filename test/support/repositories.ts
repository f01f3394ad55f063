import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { fetchRefs, Git, openSource, packRepository, type RepositoryPack } from '@convoke/git';
import { repositoryAt, tempFolder, type Script } from '@convoke/testing';
import type { Client } from './client';
import { echo, shell } from './plays';

/** `solo` runs the command that follows "Run: " in its request, and answers with the output. */
export const OBEDIENT: Script = {
  solo: (asked) => {
    const [, command] = /^Run: (.*)$/m.exec(asked.news) ?? [];
    return command ? shell(command) : echo(asked);
  },
};

export const packed = async (folder: string): Promise<RepositoryPack> =>
  packRepository(await openSource(new Git(folder)));

export function sendRepository(api: Client, { pack, ...fields }: RepositoryPack, request: object) {
  const form = new FormData();
  form.append(
    'request',
    JSON.stringify({ team: 'team', ...request, repository: { ...fields, part: 'pack' } }),
  );
  form.append('pack', new Blob([pack]), 'pack');
  return api.post<RunView>('/v1/runs', form);
}

const bytesAt = async (api: Client, path: string) =>
  new Uint8Array(await (await api.fetch('GET', path)).arrayBuffer());

export async function fetchRun(api: Client, { id, git }: RunView, folder: string): Promise<void> {
  await fetchRefs(new Git(folder), await bytesAt(api, `/v1/runs/${id}/bundle`), git?.refs ?? []);
}

export async function applyRun(api: Client, id: string, folder: string): Promise<void> {
  const patch = join(tempFolder(), 'patch');
  await writeFile(patch, await bytesAt(api, `/v1/runs/${id}/diff`));
  await repositoryAt(folder).git('apply', patch);
}
