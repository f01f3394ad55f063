// Has a real Matrix client start, steer, approve and receive a run through a real Synapse, across a restart of Convoke.
// Usage: npm run test:matrix
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { playOnSynapse } from '../../test/chat/synapse';
import { build } from '../set-up/program';
import { withServer } from '../set-up/server';
import { withSynapse } from '../set-up/synapse';

// The SDK's full client needs this, and Node 20 lacks it.
(Promise as { withResolvers?: () => object }).withResolvers ??= () => {
  const resolvers: { promise?: Promise<unknown> } = {};
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
};

build();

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
