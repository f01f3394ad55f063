import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from '../root';

export async function bundleDashboard(): Promise<void> {
  await build({
    absWorkingDir: root,
    entryPoints: { main: 'apps/dashboard/src/main.tsx', styles: 'apps/dashboard/src/styles/index.css' },
    outdir: 'dist/dashboard',
    tsconfig: 'apps/dashboard/tsconfig.json',
    bundle: true,
    minify: true,
    splitting: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    define: { 'process.env.NODE_ENV': '"production"' },
    logLevel: 'error',
  });
  await cp(join(root, 'apps/dashboard/public'), join(root, 'dist/dashboard'), { recursive: true });
}
