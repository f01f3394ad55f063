import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync, inflateSync } from 'node:zlib';
import type { ConversationView, RunView } from '@convoke/contracts';
import { listedParts } from '@convoke/host';
import { call, fakeTelegram, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { attach, TOKEN } from './support/client';
import { Terminal } from './support/command';
import { delegate, shell, write } from './support/plays';
import { packed, sendRepository } from './support/repositories';
import { fakeModel, LEAD, runner, teamOf } from './support/stack';

/** The files under a folder that hold the word in their name or their content, compressed or not. */
function filesWith(folder: string, word: string): string[] {
  const holds = (path: string) => {
    const bytes = readFileSync(path);
    const unpacked = [gunzipSync, inflateSync].map((unpack) => {
      try {
        return unpack(bytes);
      } catch {
        return bytes;
      }
    });
    // Git's packs cannot be searched, so any counts.
    return bytes.toString('latin1', 0, 4) === 'PACK' || unpacked.some((each) => each.includes(word));
  };
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .filter((path) => path.includes(word) || holds(path))
      .map((path) => relative(folder, path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    return filesWith(folder, word);
  }
}

test("a deleted conversation's text is in no file of the home, while it is served and after a stop", async () => {
  const wordIn = (text: string) => /[A-Z]+WORD/.exec(text)?.[0] ?? '';
  const model = await fakeModel({
    lead: [
      ({ all }) => call('ask_human', { question: `${wordIn(all)}?` }),
      ({ all }) => call('remember', { note: `Noted ${wordIn(all)}` }),
      ({ all }) => delegate('coder', `Code ${wordIn(all)}`),
      ({ all }) => `Answer ${wordIn(all)}`,
    ],
    coder: [
      ({ all }) => write(`${wordIn(all)}.md`, wordIn(all)),
      ({ all }) => shell(`yes ${wordIn(all)} | head -c 100000 | tee big.txt`),
      ({ all }) => `Coded ${wordIn(all)}`,
    ],
    solo: ({ all }) => `Answer ${wordIn(all)}`,
  });
  const team = teamOf([LEAD, runner('coder')], {
    memory: { scope: 'team' },
    setup: 'mkdir -p built && cat *.txt >built/all',
  });
  const terminal = new Terminal(
    {
      'solo.yaml': JSON.stringify({ ...teamOf(['solo']), name: 'single' }),
      'in/CLIWORD.txt': 'CLIWORD',
    },
    {
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
      CONVOKE_TOKEN: TOKEN,
      CONVOKE_ARCHIVE_AFTER: '1s',
    },
  );
  const home = join(terminal.folder, '.convoke');
  const solo = ['run', '--team', 'solo.yaml', '--conversation', 'c', '--files', 'in', '--out', 'out'];
  expect((await terminal.run([...solo, '--task', 'Say CLIWORD'])).exitCode).toBe(0);
  // The next start recovers the log, and keeps a copy.
  appendFileSync(
    join(home, 'redis/appendonlydir', listedParts(join(home, 'redis'))?.at(-1)?.name ?? ''),
    '\0',
  );

  const { api, server } = await terminal.serve(['--team', 'solo.yaml']);
  await api.send('PUT', '/v1/teams/team', team);
  const work = async (word: string, started: Promise<string>) => {
    const id = await started;
    await api.decide(await api.pending(id), 'answer', { text: `Yes, ${word}` });
    expect(await api.ended(id)).toMatchObject({ answer: `Answer ${word}`, tasks: [{ reason: null }] });
  };
  const repository = await tempRepository({ 'a.txt': 'GITWORD' });
  const request = {
    team: 'team',
    task: 'Do FILESWORD',
    conversation: 'FILESWORD',
    ...attach({ 'a.txt': 'FILESWORD' }),
  };
  const reply = await api.fetch('POST', '/v1/runs', request, { 'Idempotency-Key': 'once' });
  await work(
    'FILESWORD',
    reply.json().then((run) => (run as RunView).id),
  );
  await api.send('PUT', '/v1/teams/team', { ...team, memory: { scope: 'conversation' } });
  await work(
    'GITWORD',
    sendRepository(api, await packed(repository.folder), { team: 'team', task: 'Do GITWORD' }).then(
      ({ id }) => id,
    ),
  );
  await api.finish('Say KEPTWORD', { team: 'single' });
  await until('a run is archived', () => filesWith(home, 'FILESWORD').some((path) => path.endsWith('.gz')));

  const remove = async (word: string) => {
    const { conversations } = await api.get<{ conversations: ConversationView[] }>(
      '/v1/conversations?all=true',
    );
    expect(filesWith(home, word)).not.toEqual([]);
    const { id } = conversations.find(({ latest_task }) => latest_task.includes(word)) as ConversationView;
    await api.send('DELETE', `/v1/conversations/${id}`);
  };
  await remove('GITWORD');
  await until('it is gone', () => filesWith(home, 'GITWORD').length === 0).catch(() => {});
  expect(filesWith(home, 'GITWORD')).toEqual([]);

  const chat = await fakeTelegram('polling');
  atEnd(() => chat.stop());
  await api.send('PUT', '/v1/channels/chat', { ...chat.channel, team: 'single', allow_from: [chat.ids.ann] });
  chat.failNext('lost reply');
  await chat.say({ from: 'ann', text: 'Say CHATWORD' });
  await until('the answer is kept as undelivered', async () =>
    JSON.stringify(await api.get('/v1/deliveries')).includes('CHATWORD'),
  );
  for (const word of ['FILESWORD', 'CLIWORD', 'CHATWORD']) await remove(word);
  server.kill();
  await server;
  expect(['FILESWORD', 'CLIWORD', 'CHATWORD'].flatMap((word) => filesWith(home, word))).toEqual([]);
  expect(filesWith(home, 'KEPTWORD')).not.toEqual([]);
});
