// Scores a small open-weights model on the tasks of examples/evaluation. Results go to out/evaluation.
// Usage: npm run eval:model [-- [model] [flags of convoke eval]]
import { join } from 'node:path';
import { root, setUp } from './set-up.mjs';

setUp();
const { startModelServer } = await import('./model-server.mjs');
const { execa } = await import('execa');

const args = process.argv.slice(2);
const model = await startModelServer({ model: args[0]?.startsWith('-') ? undefined : args.shift() });
const out = join(root, 'out/evaluation');
const { PATH, HOME, XDG_CACHE_HOME } = process.env;
try {
  const evaluation = execa(
    process.execPath,
    [
      ...[join(root, 'dist/convoke.js'), 'eval', join(root, 'examples/evaluation/tasks.yaml')],
      ...['--model', `local/${model.name}`, '--out', out, ...args],
    ],
    {
      env: { PATH, HOME, XDG_CACHE_HOME, CONVOKE_HOME: join(out, 'home'), LOCAL_MODEL_URL: model.url },
      extendEnv: false,
      stdio: 'inherit',
      reject: false,
    },
  );
  // Ctrl-C reaches the evaluation itself, which prints what it has before it ends.
  process.on('SIGINT', () => {});
  process.on('SIGTERM', () => evaluation.kill());
  process.exitCode = (await evaluation).exitCode ?? 1;
} finally {
  await model.stop();
}
