// Has a real Matrix client start, steer, approve and receive a run through a real Synapse, across a restart of Convoke.
// Usage: npm run test:matrix
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setUp } from './set-up.mjs';

// The SDK's full client needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const resolvers = {};
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
};

setUp();
const { importSource } = await import('./bundle.mjs');
const { withServer } = await import('./serving.mjs');
const { withSynapse } = await import('./synapse.mjs');
const { playOnSynapse } = await importSource('test/chat/synapse.ts');

const home = await mkdtemp(join(tmpdir(), 'convoke-'));
const env = { CONVOKE_HOME: home, CONVOKE_TOKEN: crypto.randomUUID() };
try {
  await withSynapse((synapse) => playOnSynapse(synapse, (work) => withServer([], work, env)));
} finally {
  await rm(home, { recursive: true, force: true });
}
console.log('\nPassed.');
// The SDK leaves a timer behind for each sync.
process.exit();
