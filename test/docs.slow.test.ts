// Runs what the manual prints. Its models are a fake that says "Done.", so this proves the commands and not the answers.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { freePort } from '@convoke/host';
import { until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { atEnd } from './support/clean-up';
import { BIN, ROOT, Terminal } from './support/command';
import { fakeModel } from './support/stack';

const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`)
    .sort(),
];
/** This suite is run by the first, and no engine or cluster is here for the others. */
const NOT_RUN = /^(npm|docker|helm|kubectl|export) /;

/** `serve` takes six in a row, so they lie below the ports that the kernel hands out to other suites. */
const METRICS_PORT = 20_000 + (process.pid % 1000) * 10;

const textOf = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const commandsIn = (page: string) =>
  [...textOf(page).matchAll(/^```sh\n([^]*?)^```/gm)]
    .flatMap(([, block = '']) => block.replaceAll('\\\n', '').trim().split('\n'))
    .filter((line) => line && !NOT_RUN.test(line));

test('every link in the manual leads to a file, and to a heading if it names one', () => {
  const anchorsOf = (page: string) =>
    [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title = '']) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...PAGES, 'CHANGELOG.md', 'examples/README.md'].flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [page + link];
    }),
  );
  expect(broken).toEqual([]);
});

test('every command in the manual succeeds, one after another in one folder', async () => {
  const model = await fakeModel(new Proxy({}, { get: () => () => 'Done.' }));
  const port = await freePort();
  const ownTeam = /```yaml\n([^]*?)```/.exec(textOf('README.md'))?.[1] ?? '';
  const terminal = new Terminal(
    { 'project/index.js': '', '.gitignore': '*\n!project/\n!project/*\n' },
    {
      CONVOKE_LISTEN: `:${port}`,
      OPENAI_BASE_URL: model.url,
      OLLAMA_BASE_URL: model.url,
      OPENAI_API_KEY: 'a-key-for-the-fake',
    },
  );
  const { folder } = terminal;
  cpSync(join(ROOT, 'examples'), join(folder, 'examples'), { recursive: true });
  mkdirSync(join(folder, 'bin'));
  const programs = {
    convoke: `exec "${process.execPath}" "${BIN}" "$@"`,
    npx: 'exec "$@"',
    curl: `PATH="${process.env.PATH}" exec curl --silent --fail-with-body "$@"`,
  };
  for (const [name, body] of Object.entries(programs))
    writeFileSync(join(folder, 'bin', name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  const env = { ...terminal.env, PATH: `${join(folder, 'bin')}:${process.env.PATH}` };
  const shell = (line: string) =>
    execa('bash', ['-c', line], {
      cwd: folder,
      env,
      extendEnv: false,
      reject: false,
      all: true,
      stdin: 'ignore',
    });
  await shell(
    'git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start',
  );

  let server: ReturnType<typeof shell> | undefined;
  const stop = async () => (server?.kill(), server);
  atEnd(stop);
  async function serve(line: string): Promise<void> {
    await stop();
    let said = '';
    const started = (server = shell(`exec env ${line}`));
    started.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
    await until(`${line} is ready`, () => said.includes('ready at') || started.exitCode !== null);
    expect(said).toContain('ready at');
  }

  await serve('convoke serve --team examples/research/team.yaml');
  writeFileSync(join(folder, 'team.yaml'), ownTeam);
  const { id } = await terminal.json<RunView>('run', '--model', 'mock/scripted', '--task', 'Say hello.');

  const failures: string[] = [];
  for (const page of PAGES)
    for (const printed of commandsIn(page)) {
      const line = printed
        .replaceAll('18790', String(port))
        .replaceAll('9464', String(METRICS_PORT))
        .replace(/\bRUN\b/, id)
        .replace(' -k 3', ' -k 1 --tasks software-fix --arms team');
      if (line.endsWith(' &')) await serve(line.slice(0, -2));
      else {
        const { failed, all } = await shell(line);
        if (failed) failures.push(`${page}: ${printed}\n${all}`);
      }
    }
  expect(failures).toEqual([]);
}, 400_000);
