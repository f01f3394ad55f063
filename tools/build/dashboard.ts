import { cp, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build, type BuildOptions, type Metafile } from 'esbuild';
import { root } from '../root';

const FOR_BROWSERS: BuildOptions = {
  absWorkingDir: root,
  outdir: 'dist/dashboard',
  tsconfig: 'apps/dashboard/tsconfig.json',
  bundle: true,
  minify: true,
  target: ['chrome123', 'firefox120', 'safari17.5'],
  define: { 'process.env.NODE_ENV': '"production"' },
  logLevel: 'error',
};

/** Names the chunks that the first paint needs, so that the browser fetches them beside `main.js` and not after it. */
async function preloadChunks({ outputs }: Metafile): Promise<void> {
  const page = join(root, 'dist/dashboard/index.html');
  const links = (outputs['dist/dashboard/main.js']?.imports ?? [])
    .filter(({ kind }) => kind === 'import-statement')
    .map(({ path }) => `  <link rel="modulepreload" href="${basename(path)}" />\n  `);
  await writeFile(page, (await readFile(page, 'utf8')).replace('</head>', `${links.join('')}</head>`));
}

export async function bundleDashboard(): Promise<void> {
  const { metafile } = await build({
    ...FOR_BROWSERS,
    entryPoints: { main: 'apps/dashboard/src/main.tsx', styles: 'apps/dashboard/src/styles/index.css' },
    metafile: true,
    splitting: true,
    format: 'esm',
    // zod would probe for `eval`, which the page's policy forbids. Any chunk may be the first to make a schema.
    banner: { js: 'globalThis.__zod_globalConfig??={jitless:true};' },
  });
  await build({ ...FOR_BROWSERS, entryPoints: { 'feed-worker': 'apps/dashboard/src/api/feed/worker.ts' } });
  await cp(join(root, 'apps/dashboard/public'), join(root, 'dist/dashboard'), { recursive: true });
  await preloadChunks(metafile);
}
