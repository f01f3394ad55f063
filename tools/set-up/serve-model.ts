// Serves a small open-weights model until it is stopped, and prints its address.
// Usage: node tools/run.mjs tools/set-up/serve-model.ts [MODEL]
import { startModelServer } from './model-server';

try {
  const { url, name, stop } = await startModelServer({ model: process.argv[2] });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void stop());
  console.error(`Serving ${name}.`);
  console.log(url);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
