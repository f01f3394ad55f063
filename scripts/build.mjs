import { chmod, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { bundle } from './bundle.mjs';
import { bundleDashboard } from './bundle-dashboard.mjs';
import { root } from './set-up.mjs';

const services = (await readdir(join(root, 'apps'))).filter((app) => app !== 'cli' && app !== 'dashboard');

await rm(join(root, 'dist'), { recursive: true, force: true });
await bundle({
  entryPoints: {
    convoke: 'apps/cli/src/convoke.ts',
    ...Object.fromEntries(services.map((name) => [`services/${name}`, `apps/${name}/src/index.ts`])),
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  // The command line starts without Nest, and a service without the SDKs that it does not use.
  splitting: true,
  minifyWhitespace: true,
  lineLimit: 200,
});
await bundleDashboard();
await chmod(join(root, 'dist/convoke.js'), 0o755);
