import { parseEvent } from '@convoke/contracts';
import { Git, inScratchFolder } from '@convoke/git';
import { call, startFakeModel } from '@convoke/testing';
import { Client } from '../support/client';
import { read, shell, wait, write } from '../support/plays';

const TEAMMATES = ['ann', 'bob', 'cat', 'dan'];
const ROUNDS = 8;

const work = (name: string) => [
  ...Array.from({ length: ROUNDS }, (_, n) => [
    write(`${name}/${n}.txt`),
    read(`${name}/${n}.txt`),
    shell(`git add . && git commit -qm ${n}`),
  ]).flat(),
  'Done.',
];
const script = {
  lead: [
    [
      ...TEAMMATES.map((name) => call('spawn_teammate', { name, prompt: `Work as ${name}` })),
      wait,
      call('merge_all_teammate_work'),
    ],
    'Done.',
  ],
  ...Object.fromEntries(TEAMMATES.map((name) => [name, work(name)])),
};

/** Four teammates at once, on a copy of the repository with `depth` commits. The model answers at once. */
export function timeTeammates(url: string, token: string, source: string, depth?: number): Promise<string> {
  return inScratchFolder(async (path) => {
    const git = new Git(path, { PATH: process.env.PATH });
    await git.run([
      'clone',
      '--quiet',
      '--bare',
      ...(depth ? [`--depth=${depth}`, `file://${source}`] : [source]),
      '.',
    ]);
    const api = new Client(url, token);
    const model = await startFakeModel(script);
    await api.send('PUT', '/v1/teams/team', {
      name: 'team',
      agents: [{ name: 'lead', role: 'lead' }],
      teammates: { allowed_tools: ['run_command'] },
      repository: { path },
      models: { default_model: 'fake/bench', providers: { fake: { base_url: model.url } } },
    });
    const id = await api.start();
    const log = await (await api.fetch('GET', `/v1/runs/${id}/events`)).text();
    await model.stop();
    const run = await api.run(id);
    if (!run.git?.summary.includes(`${TEAMMATES.length * ROUNDS} files changed`))
      throw new Error(JSON.stringify(run));

    const began = new Map<string, number>();
    const times = new Map<string, number[]>();
    for (const [, json = ''] of log.matchAll(/^data: (.*)$/gm)) {
      const { type, data, at } = parseEvent(json);
      if (type === 'run.started') times.set('start', [Date.parse(at) - Date.parse(run.created_at)]);
      if (type === 'tool.started') began.set(data.call_id, Date.parse(at));
      if (type !== 'tool.finished' || data.tool === 'wait_for_teammates') continue;
      times.set(data.tool, [
        ...(times.get(data.tool) ?? []),
        Date.parse(at) - (began.get(data.call_id) ?? 0),
      ]);
    }
    const medians = [...times].map(
      ([step, all]) => `${step} ${all.sort((a, b) => a - b)[all.length >> 1]} ms`,
    );
    return `${(await git.list('HEAD')).length} files, ${await git.text(['rev-list', '--count', 'HEAD'])} commits: ${medians.join(', ')}`;
  });
}
