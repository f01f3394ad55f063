import { chmod, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { root } from '../root';
import { bundleDashboard } from './dashboard';
import { bundleProgram } from './program';

await rm(join(root, 'dist'), { recursive: true, force: true });
await bundleProgram('dist');
await bundleDashboard();
await chmod(join(root, 'dist/convoke.js'), 0o755);
