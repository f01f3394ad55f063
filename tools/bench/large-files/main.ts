// Measures the peak memory that a large attachment and a result of its size add, in each process. For Linux.
// Usage: npm run bench:files [-- --mb 200,2048 --store folder,s3 --way cli,api,slack,telegram,matrix]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { BIN, build } from '../../set-up/program';
import { startS3 } from '../../set-up/s3';
import { withServer, type Server } from '../../set-up/server';
import { measure } from './measure';
import { WAYS, type Way } from './ways';

const TARGET_MB = 100;
const NAMED_FROM_MB = 3;

build();

const list = (fallback: string) => ({ type: 'string', default: fallback }) as const;
const { values } = parseArgs({
  options: { mb: list('200,2048'), store: list('folder,s3'), way: list(Object.keys(WAYS).join()) },
});

/** Each measurement has a new server and a new store, so that none finds memory that another took. */
async function measureAfresh(store: string, way: Way, megabytes: number) {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-bench-'));
  const s3 = store === 's3' ? await startS3(folder) : undefined;
  try {
    const work = (server: Server) => measure(server, BIN, way, megabytes);
    return await withServer([], work, s3?.settings);
  } finally {
    await s3?.stop();
    await rm(folder, { recursive: true, force: true });
  }
}

console.log('| Way | Store | File, MB | Added at once, MB | Added by each process at its own peak, MB |');
console.log('|---|---|---|---|---|');
for (const name of values.way.split(','))
  for (const store of values.store.split(','))
    for (const asked of values.mb.split(',').map(Number)) {
      const way = WAYS[name];
      if (!way) throw new Error(`There is no way "${name}". Choose from ${Object.keys(WAYS).join(', ')}.`);
      const megabytes = Math.min(asked, way.maxMegabytes ?? asked);
      const { each, together } = await measureAfresh(store, way, megabytes);
      const named = Object.entries(each)
        .filter(([, added]) => added >= NAMED_FROM_MB)
        .sort(([, a], [, b]) => b - a)
        .map(([process, added]) => `${process} ${Math.round(added)}`);
      if (together >= TARGET_MB) process.exitCode = 1;
      const verdict = together >= TARGET_MB ? ', **missed**' : '';
      console.log(
        `| ${name} | ${store} | ${megabytes} | ${Math.round(together)}${verdict} | ${named.join(', ')} |`,
      );
    }
