import { chmod, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleProgram } from './bundle.mjs';
import { bundleDashboard } from './bundle-dashboard.mjs';
import { root } from './set-up.mjs';

await rm(join(root, 'dist'), { recursive: true, force: true });
await bundleProgram('dist');
await bundleDashboard();
await chmod(join(root, 'dist/convoke.js'), 0o755);
