import type { RunRequest } from '@convoke/contracts';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import type { Api } from '../client/api';
import { say } from '../terminal/output';
import { INCLUDE_ADVICE, KEY_FILE_REASON } from './key-files';
import { gather } from './upload';

const PARALLEL_FILES = 8;

export type Content = { bytes: Buffer; executable?: boolean; mode?: number } | { link: string };
/** A workspace held in memory, by path. */
export type Contents = Map<string, Content>;

export async function contentsOfFolder(folder: string): Promise<Contents> {
  const { root, attachments, leftOut } = await gather(folder, {});
  for (const line of leftOut.filter((each) => each.includes(KEY_FILE_REASON)))
    say(`${folder}: ${line.replace(` ${INCLUDE_ADVICE}`, '')}`);
  return new Map(
    await pMap(
      attachments,
      async ({ path, link, executable, mode }): Promise<[string, Content]> => [
        path,
        link ? { link } : { bytes: await readFile(join(root, path)), executable, mode },
      ],
      { concurrency: PARALLEL_FILES },
    ),
  );
}

export async function contentsOfRun(api: Api, run: string): Promise<Contents> {
  return new Map(
    await pMap(
      await api.list('GET /v1/runs/:run/files', 'files', { run }),
      async ({ path, link, executable, mode }): Promise<[string, Content]> => {
        if (link !== null) return [path, { link }];
        const response = await api.fetch('GET /v1/runs/:run/files/*path', { run, path });
        return [path, { bytes: Buffer.from(await response.arrayBuffer()), executable, mode }];
      },
      { concurrency: PARALLEL_FILES },
    ),
  );
}

/** A request for a run that starts with these files. */
export function formOf(request: RunRequest, contents: Contents): FormData {
  const files = [...contents].map(([path, content], index) => ({ path, content, part: `file-${index}` }));
  const attachments = files.map(({ path, content, part }) =>
    'link' in content
      ? { path, link: content.link }
      : { path, part, executable: content.executable, mode: content.mode },
  );
  const form = new FormData();
  form.append('request', JSON.stringify({ ...request, attachments }));
  for (const { content, part } of files)
    if ('bytes' in content) form.append(part, new Blob([new Uint8Array(content.bytes)]), part);
  return form;
}
