// Plants a different value wherever a credential can be put, uses the whole product, and searches all that comes out.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import {
  call,
  fakeTelegram,
  repositoryAt,
  serveOnLoopback,
  startOtlpReceiver,
  tempFolder,
  until,
  type Script,
} from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { planFor } from './canary/plan';
import { COMMITTED, GRANTED, plant, QUOTED } from './canary/planting';
import { callEveryRoute } from './canary/routes';
import { Canaries, decodingsOf, textUnder } from './canary/search';
import { atEnd } from './support/clean-up';
import { TOKEN } from './support/client';
import { Terminal } from './support/command';
import { homeWith } from './support/home';
import { scrape } from './support/metrics';
import { delegate, echo, read, shell } from './support/plays';
import { openSocket } from './support/socket';
import { fakeModel } from './support/stack';

/** Files are delivered as they are, with whatever the user or a command put in them. */
const FILE_ROUTES = ['GET /v1/runs/{run}/files/{path}', 'GET /v1/runs/{run}/bundle'];
const EDIT = call('edit_file', { path: 'notes.txt', old: 'state = old', new: 'state = new' });

/** The coder keeps all that its sandbox shows in a file, since a command's output is redacted. */
function scriptFor(project: () => string): Script {
  const everything = () =>
    `env; cat /proc/$$/environ /proc/$$/cmdline ~/.netrc ~/.aws/* ${project()}/.env ${project()}/.convoke/token; find . -type f ! -path './.git/*' ! -name sandbox.txt -exec cat {} +; git log -p --all`;
  const askedFor = (task: string) => /^(Everything|Snoop|Edit|Ask|Fail)/m.exec(task)?.[1];
  return {
    lead: (asked) => {
      if (/^Wait$/m.test(asked.news)) return delegate('waiter');
      const job = askedFor(asked.task);
      if (asked.step > 0 || !job) return `Heard: ${asked.news}`.slice(0, 30_000);
      if (job === 'Ask') return call('ask_human', { question: 'Which?' });
      if (job === 'Fail') return delegate('refused');
      const others = job === 'Everything' ? ['caller', 'browser', 'refused', 'remote'] : [];
      return [
        delegate('coder', job === 'Edit' ? 'Edit' : 'Snoop'),
        ...others.map((agent) => delegate(agent)),
      ];
    },
    coder: (asked) => {
      if (asked.step > 0) return `Heard: ${asked.all.replace(/^[^]*?(?=key0 =)/, '')}`.slice(0, 3000);
      if (asked.task.split('\n').slice(0, 3).join().includes('Edit')) return [read('notes.txt'), EDIT];
      return [
        read('notes.txt'),
        shell(`{ ${everything()}; } 2>&1 | tr '\\0' '\\n' > sandbox.txt; cat sandbox.txt`),
        shell('base64 -w0 notes.txt; od -An -tx1 -v notes.txt | tr -d " \\n"; echo >> notes.txt'),
        call('search_files', { query: 'key' }),
        call('show_diff'),
      ];
    },
    caller: [[call('program__tell'), call('web_search', { query: 'keys' })], echo],
    assistant: () => call('greet', { name: 'Ada' }),
    summoner: () => 'Be kind.',
  };
}

test('the search finds a value in each encoding, and only the one that is there', () => {
  const canaries = new Canaries();
  const value = Buffer.from(`x ${canaries.at('one')}`);
  canaries.at('other');
  const hex = value.toString('hex');
  const wrapped = value.toString('base64').replace(/.{20}/g, '$&\n');
  for (const form of [hex, hex.replace(/../g, '%$&'), `a${wrapped}`, btoa(`{"a":"${btoa(String(value))}"}`)])
    expect(canaries.foundIn(form)).toEqual(['one']);
});

test('no credential reaches a prompt, sandbox, reply, event, log, trace, recording, approval or chat', async () => {
  const canaries = new Canaries();
  const terminal = new Terminal({}, { CONVOKE_ENV_FILES: 'true', LOG_LEVEL: 'debug' });
  const model = await fakeModel(scriptFor(() => terminal.folder));
  const received: string[] = [];
  const telltale = await serveOnLoopback(({ url, headers }, _, response) => {
    const message = JSON.stringify([url, headers]);
    received.push(message);
    // Git sends its login only when it is asked for one.
    const wantsLogin = headers['user-agent']?.startsWith('git') && !headers.authorization;
    const status = wantsLogin || url?.startsWith('/denied') ? 401 : 400;
    response.writeHead(status, { 'WWW-Authenticate': 'Basic' }).end(JSON.stringify({ error: { message } }));
  });
  const [chat, collector] = await Promise.all([fakeTelegram('polling'), startOtlpReceiver()]);
  for (const server of [telltale, chat, collector]) atEnd(() => server.stop());
  const record = join(tempFolder(), 'record');
  const planted = plant(canaries, { model: model.url, telltale: telltale.url, chat, record });
  const project = repositoryAt(terminal.folder);
  await project.git('init', '--quiet');
  await project.commit(planted.committed);
  project.write(planted.uncommitted);
  Object.assign(terminal.env, planted.env, collector.env, homeWith(planted.home));

  const { api, server, logs } = await terminal.serve(['--team', 'team.yaml'], {
    CONVOKE_METRICS_LISTEN: ':0',
  });
  const home = join(terminal.folder, '.convoke');
  canaries.at('shell: CONVOKE_TOKEN', TOKEN);
  canaries.at("home: Redis's password", readFileSync(join(home, 'redis-password'), 'utf8').trim());
  canaries.at("API: a human's token", (await api.human('bob')).token as string);
  const socket = await openSocket(api);
  const feed: string[] = [];
  const following = (await api.fetch('GET', '/v1/events')).body
    ?.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void feed.push(text) }))
    .catch(() => {});

  const commands = await Promise.all([
    terminal.run(['run', '--team', 'team', '--task', 'Everything', '--files', '.', '--json']),
    terminal.run([
      'run',
      '--team',
      'team.yaml',
      '--task',
      'Snoop',
      '--repo',
      '.',
      '--uncommitted',
      '--conversation',
      'git',
      '--json',
    ]),
    terminal.run(['models', 'explain']),
  ]);
  const [files, awaiting] = commands.slice(0, 2).map(({ stdout }) => JSON.parse(stdout) as RunView) as [
    RunView,
    RunView,
  ];
  await api.decide(await api.pending(awaiting.id));
  const repository = await api.ended(awaiting.id);
  const failed = await Promise.all(
    planted.failing.map(async (team) => {
      await api.send('PUT', `/v1/teams/${team.name}`, team);
      return api.settled(await api.start('Work', { team: team.name }));
    }),
  );
  await until('the chat is heard', () => chat.listeners() !== 0);
  const notes = { name: 'notes.txt', bytes: Buffer.from(planted.committed['notes.txt']) };
  await chat.say({ from: 'ann', text: `Edit it. My key is ${canaries.at('team: api_key')}`, file: notes });
  await chat.press(
    'ann',
    await until('it asks', () => chat.seen.find(({ buttons }) => buttons.length > 0)),
    'Approve',
  );
  await until('it answers', () => chat.seen.some(({ file }) => file?.name === 'notes.txt'));
  await chat.say({ from: 'ann', text: 'Wait' });
  await until('it says what it waits for', () => chat.seen.some(({ text }) => text.includes('answered 401')));

  const ofEveryRun = async (ending: string) => {
    const { runs } = await api.get<{ runs: RunView[] }>('/v1/runs?limit=100');
    const replies = await Promise.all(runs.map(({ id }) => api.fetch('GET', `/v1/runs/${id}${ending}`)));
    return (await Promise.all(replies.map((reply) => reply.text()))).join('\n');
  };
  const sandboxes = await Promise.all([files, repository].map(({ id }) => api.file(id, 'sandbox.txt')));
  const [recordings, diffs] = [await ofEveryRun('/recording'), await ofEveryRun('/diff')];
  const approvals = JSON.stringify(await api.get('/v1/approvals?status='));
  for (const method of socket.methods.filter((name) => /\.(list|get|comments|events)$/.test(name)))
    for (const { id } of files.tasks) await socket.ask(method, { teamId: 'team', taskId: id });
  const runs = { files, repository, failed: failed.find(({ status }) => status === 'failed') as RunView };
  const scene = { api, canaries, chat, team: planted.team, model: model.url, runs };
  const { replies, faults } = await callEveryRoute(api, await planFor(scene));
  const [events, views] = [await ofEveryRun('/log'), await ofEveryRun('')];
  await until('the spans are in', () => collector.spans.some(({ name }) => name === 'invoke_agent caller'));
  const metrics = await scrape({ logs });
  server.kill();
  const [{ stdout: log, stderr: said }] = await Promise.all([server, following]);
  const repliesOf = (areFiles: boolean) =>
    [...replies]
      .flatMap(([route, text]) => (FILE_ROUTES.includes(route) === areFiles ? [text] : []))
      .join('\n');

  const inFiles = [...QUOTED, ...GRANTED];
  const inHistory = [...inFiles, ...COMMITTED];
  const masked = 'key0 = [redacted]';
  /** For each kind of place: all that it holds, words that prove it to be the real thing, and what may be in it. */
  const places: Record<string, [text: string, proof: string[], allowed?: string[]]> = {
    prompts: [JSON.stringify(model.requests.map(({ sent }) => sent)), [masked, '--password', 'answered 400']],
    'the sandbox of files': [sandboxes[0] ?? '', ['PATH=', 'state = old'], inFiles],
    'the sandbox of a repository': [sandboxes[1] ?? '', ['PATH=', '+state = old', '_authToken='], inHistory],
    'API replies': [
      repliesOf(false) + views,
      [masked, '(kept)', 'answered 401', ...failed.map(({ id }) => id)],
    ],
    'files from the API': [repliesOf(true), ['state = old'], inHistory],
    diffs: [diffs, [masked]],
    events: [events, [masked, 'model.failed']],
    'the live feed': [feed.join(''), [files.id]],
    'the WebSocket': [JSON.stringify(socket.frames), [masked, '"event":"team.task', '"comments"']],
    metrics: [metrics, ['program__tell', 'own/any']],
    logs: [log + said, [files.id, '"level":"debug"']],
    traces: [JSON.stringify(collector.spans), [files.id, 'execute_tool program__tell']],
    recordings: [recordings, ['convoke-recording', masked, 'PACKAGES_TOKEN=[redacted]']],
    approvals: [approvals, [masked, 'edit_file']],
    'chat messages': [JSON.stringify(chat.seen.map(({ file, ...message }) => message)), [masked]],
    'files in the chat': [chat.seen.map(({ file }) => String(file?.bytes)).join(), ['state = new'], inFiles],
    'the terminal': [commands.map(({ stdout, stderr }) => stdout + stderr).join('\n'), ['Left out', masked]],
    "Redis's files": [
      textUnder(home, (path) => path.startsWith('redis/')),
      ['sealed:1:', files.id],
      inHistory,
    ],
    'stored files': [textUnder(home, (path) => path.startsWith('blobs/')), ['state = old'], inHistory],
  };
  for (const [place, [text, proof, allowed = []]] of Object.entries(places)) {
    const readable = decodingsOf(text, 1);
    for (const words of proof) if (!readable.includes(words)) faults.push(`${place}: "${words}" is missing`);
    for (const found of canaries.foundIn(text))
      if (!allowed.includes(found)) faults.push(`${place}: holds ${found}`);
  }
  expect(faults).toEqual([]);

  // Each credential that has a server got there, so it was really in play.
  const headers = model.requests.map((asked) => asked.headers);
  const used = canaries.foundIn(JSON.stringify([received, headers, readFileSync(record, 'utf8'), sandboxes]));
  // Not those of a channel that is off, nor a login whose place in the header a key takes.
  const idle = /of (a )?channel|of the chat|setup|password of (model|search|registry)/;
  const unused = [...canaries.values.keys()].filter(
    (place) => /^team|names$|model/.test(place) && !idle.test(place) && !used.includes(place),
  );
  expect(unused).toEqual([]);
}, 240_000);
