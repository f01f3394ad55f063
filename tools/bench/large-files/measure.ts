// The model plays a script: its agent copies the attachment with a command, and the copy is the result.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startFakeModel } from '@convoke/testing';
import { Client } from '../../../test/support/client';
import { shell } from '../../../test/support/plays';
import { MB } from '../../../test/support/large-files/content';
import { addedBy, residentNow, type Megabytes } from './memory';
import type { Way } from './ways';

export interface Server {
  url: string;
  token: string;
  env: { CONVOKE_HOME: string };
}

/** The memory that a large file's trip takes beyond a small one's, on a `convoke serve` with default settings. */
export async function measure(
  { url, token, env: { CONVOKE_HOME: home } }: Server,
  bin: string,
  way: Way,
  megabytes: number,
): Promise<{ each: Megabytes; together: number }> {
  const model = await startFakeModel({ solo: [shell('(cat in.bin; echo) > out.bin'), 'Done.'] });
  const api = new Client(url, token);
  await api.send('PUT', '/v1/teams/team', {
    name: 'team',
    agents: [{ name: 'solo', allowed_tools: ['run_command'] }],
    models: { default_model: 'fake/bench', providers: { fake: { base_url: model.url } } },
  });
  const registered = JSON.parse(await readFile(join(home, 'server.json'), 'utf8')) as {
    processes: { service: string; pid: number }[];
  };
  const processes = new Map(registered.processes.map(({ service, pid }) => [service, pid]));
  const opened = await way.open({ api, bin, folder: home, processes });
  const tripOf = (size: number) => async () => {
    const bytes = await opened.trip(size);
    if (bytes <= size * MB) throw new Error(`Only ${bytes} bytes came back of ${size} MB.`);
  };
  try {
    // A process that ends with the trip is compared with its peak in the small one.
    const { each: peaks } = await addedBy(tripOf(1), processes);
    return await addedBy(tripOf(megabytes), processes, { ...peaks, ...residentNow(processes) });
  } finally {
    await Promise.all([opened.close?.(), model.stop()]);
  }
}
