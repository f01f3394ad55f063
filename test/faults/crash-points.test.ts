// The model plays a script, so this proves the runtime and not the answers.
import { SERVICES } from '@convoke/contracts';
import { tempFolder, testRedisUrl, type Person } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { BIN, ROOT } from '../support/command';
import { check } from './checker';
import { Deployment } from './deployment';
import { gather } from './gathering';
import { decideApprovals, request } from './people';
import type { Replica } from './replica';
import { NOTE, PAY } from './workload';

/** A chat has one run at a time, so each of these waits for the job before it. */
const IN_CHAT = [
  'delivery:message-stored',
  'delivery:arrival-taken=message',
  'delivery:intended=The answer',
  'delivery:sent=The answer',
];
const BY_API = [
  'commit:before=run.requested',
  'commit:after=run.requested',
  'dispatch:event-read=run.requested',
  'dispatch:job-taken=team-leader',
  'dispatch:lease-claimed=worker-runner',
  'dispatch:event-handled=board.asked',
  'model:answered=lead',
  'commit:after=model.replied',
  `tool:intended=${NOTE}`,
  `tool:ran=${NOTE}`,
  'approval:requested',
  'approval:deciding',
  'approval:decided',
  `tool:intended=${PAY}`,
  `tool:ran=${PAY}`,
  'commit:before=run.ended',
  'archive:marked',
  'archive:uploaded',
];

test('every crash point in the source is crashed at', async () => {
  const { stdout } = await execa('grep', ['-rhoE', "crashPoint\\('[^']+", 'apps', 'libs'], { cwd: ROOT });
  const named = stdout.split('\n').map((found) => found.split("'")[1]);
  expect(new Set([...IN_CHAT, ...BY_API].map((point) => point.split('=')[0]))).toEqual(new Set(named));
});

test('after a crash at each point in turn, with earlier work still recovering, the history is sound', async () => {
  const options = {
    bin: BIN,
    folder: tempFolder(),
    layout: [SERVICES],
    env: { REDIS_URL: testRedisUrl(), CONVOKE_LEASE: '2s', CONVOKE_ARCHIVE_AFTER: '1s' },
    modelLatencyMs: () => 0,
  };
  const history = await Deployment.use(options, async (deployment) => {
    const [replica] = deployment.replicas as [Replica];
    const inChat = new Map<Person, Promise<void>>();
    const working: Promise<void>[] = [];
    await deployment.start();
    await replica.stop();
    void decideApprovals(deployment);

    for (const [index, point] of [...IN_CHAT, ...BY_API].entries()) {
      const { died } = await replica.startDoomed(point);
      const from = IN_CHAT.includes(point) ? (index % 2 === 0 ? 'ann' : 'bob') : undefined;
      const work = Promise.resolve(from && inChat.get(from)).then(() =>
        request(deployment, `job-${index + 1}`, from),
      );
      if (from) inChat.set(from, work);
      working.push(work);
      expect([point, await died]).toEqual([point, 'SIGKILL']);
    }
    await replica.start();
    await Promise.all(working);
    return gather(deployment, 60_000);
  });
  expect(history.runs).toHaveLength(IN_CHAT.length + BY_API.length);
  expect(check(history)).toEqual([]);
}, 400_000);
