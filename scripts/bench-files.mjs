// Measures the peak memory that a large attachment and a result of its size add, in each process. For Linux.
// Usage: npm run bench:files [-- --mb 200,2048 --store folder,s3 --way cli,api,slack,telegram,matrix]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { root, setUp } from './set-up.mjs';

const TARGET_MB = 100;
const NAMED_FROM_MB = 3;

setUp();
const { importSource } = await import('./bundle.mjs');
const { withServer } = await import('./serving.mjs');
const { measure, WAYS } = await importSource('test/bench/large-files/index.ts');
const { startTestS3 } = await importSource('libs/testing/src/servers.ts');

const list = (fallback) => ({ type: 'string', default: fallback });
const { values } = parseArgs({
  options: { mb: list('200,2048'), store: list('folder,s3'), way: list(Object.keys(WAYS).join()) },
});

/** Each measurement has a new server and a new store, so that none finds memory that another took. */
async function measureAfresh(store, way, megabytes) {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-bench-'));
  const s3 = store === 's3' ? await startTestS3(folder, false) : undefined;
  try {
    const work = (server) => measure(server, join(root, 'dist/convoke.js'), way, megabytes);
    return await withServer([], work, s3 && JSON.parse(s3.env.TEST_S3));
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
      const megabytes = Math.min(asked, WAYS[name].maxMegabytes ?? asked);
      const { each, together } = await measureAfresh(store, WAYS[name], megabytes);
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
