import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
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

export async function bundleDashboard(): Promise<void> {
  await build({
    ...FOR_BROWSERS,
    entryPoints: { main: 'apps/dashboard/src/main.tsx', styles: 'apps/dashboard/src/styles/index.css' },
    splitting: true,
    format: 'esm',
    // zod would probe for `eval`, which the page's policy forbids. Any chunk may be the first to make a schema.
    banner: { js: 'globalThis.__zod_globalConfig??={jitless:true};' },
  });
  await build({ ...FOR_BROWSERS, entryPoints: { 'feed-worker': 'apps/dashboard/src/api/feed/worker.ts' } });
  await cp(join(root, 'apps/dashboard/public'), join(root, 'dist/dashboard'), { recursive: true });
}
