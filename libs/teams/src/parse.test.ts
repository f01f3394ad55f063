import { join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { NEVER_UNCHECKED } from './cross-checks';
import { MAX_FILE_BYTES } from './limits';
import { loadTeamFile, parseTeam, parseTeamFile } from './parse';

const SMALLEST = 'name: solo\nagents:\n  - name: coder\n';
const SAMPLE = `name: docs
description: |
  Writes the café's docs,
  and checks them.
agents:
  - name: lead
    role: lead
  - name: coder
    model: openai/gpt-4.1-mini
    max_attempts: 2
    allowed_tools: [run_command]
approvals:
  - tool: run_command
    agents: [coder]
policies:
  approval_mode: auto
  require_plan_approval: true
budget:
  max_tokens: 150000
`;

const parse = (text: string) => parseTeamFile(text, 'team.yaml');

function faultsOf(text: string): string[] {
  try {
    parse(text);
    return [];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return error.message.split('\n');
  }
}

it('needs only a name and one agent', () => {
  expect(parse(SMALLEST)).toMatchObject({
    warnings: [],
    team: {
      name: 'solo',
      agents: [{ name: 'coder', role: 'worker' }],
      policies: { approval_mode: 'manual' },
    },
  });
});

it('reads a pasted file as it looks, whichever of its spaces and line ends have changed', () => {
  const { team } = parse(SAMPLE);
  const odd = fc.constantFrom('\u00A0', '\u202F', '\u2003', '\u3000', ' \u200B');
  const paste = fc.record({
    text: fc.constantFrom(SAMPLE, JSON.stringify(team, null, 2)),
    spaces: fc.infiniteStream(fc.oneof(fc.constant(' '), odd)),
    end: fc.constantFrom('\n', '\r', '\r\n'),
    fence: fc.constantFrom('', '```', '~~~~'),
  });
  fc.assert(
    fc.property(paste, ({ text, spaces, end, fence }) => {
      const spaced = text.replaceAll(' ', () => spaces.next().value as string);
      const pasted = `${fence && `${fence}yaml`}\n${spaced}\n${fence}\n`.replaceAll('\n', end);
      expect(parse(pasted)).toEqual({ team, warnings: [] });
    }),
    { seed: 1, numRuns: 40 },
  );
});

it('keeps no-break spaces and code fences that are part of a text', () => {
  const goal = 'Prix:\u00A010\u00A0€\n\u00A0\u00A0- key:\u00A0value\n```\ncode\n```\n';
  const check = "grep '10\u00A0€' prix.txt";
  const text = `${SMALLEST}    check: ${check}\n    goal: |\n${goal.replace(/^(?=.)/gm, '      ')}`;
  expect(parse(text).team.agents).toMatchObject([{ goal, check }]);
});

describe('a fault', () => {
  it.each([
    ['openai/', 'opnai/', '9:5: agent "coder" uses provider "opnai"; did you mean "openai"?'],
    [
      '[coder]',
      '[codr]',
      '14:14: approvals[0] names agent "codr", which is not in the team; did you mean "coder"?',
    ],
    [
      'tool: run_command',
      'tool: run_comand',
      '13:5: the approval rule for "run_comand" matches no tool; did you mean "run_command"?',
    ],
    [
      'tool: run_command',
      'tool: shell',
      `13:5: the approval rule for "shell" matches no tool; name one such as run_command, or an MCP server's as server__tool`,
    ],
    ['auto', 'manaul', '16:3: policies.approval_mode cannot be "manaul"; did you mean "manual"?'],
    ['150000', '1,500', '19:3: budget.max_tokens must be a number in plain digits, such as 1500 or 2.5'],
    ['name: lead', 'name: Coder', '8:5: two agents are named "coder"; rename one'],
    ['budget:', 'name: again\nbudget:', '18:1: "name" is already set on line 1; keep one'],
    [
      'name: docs',
      'Here it is:\n```yaml\nname: docs',
      '2:1: this line is a Markdown code fence; keep only what is between it and its partner',
    ],
    [
      'role: lead',
      'check: npm\u00A0test\n    role: lead',
      '7:5: agents[0].check has a no-break or invisible space, which a shell takes for a letter; use a plain one',
    ],
    [
      'budget:',
      'setup: echo “hi”\nbudget:',
      '18:1: setup has curly quotes, which a shell takes for letters; use straight ones',
    ],
    [
      'budget:',
      '// Money\nbudget:',
      '18:1: this is a comment as in JavaScript; delete it, or begin it with #',
    ],
    ['approval_mode: auto', 'accept_unchecked_work: yes', `16:3: ${NEVER_UNCHECKED}`],
    ['  max_tokens', '\tmax_tokens', '19:1: this line is indented with a tab; YAML needs spaces'],
  ])('has its file, line, column and remedy when %j becomes %j', (right, wrong, message) => {
    const text = SAMPLE.replace(right, wrong);
    expect(faultsOf(text)).toEqual([`team.yaml:${message}`]);
    expect(faultsOf(`\uFEFF${text.replaceAll('\n', '\r\n')}`)).toEqual([`team.yaml:${message}`]);
  });

  it('is reported with all the others, in the order of the file', () => {
    const text = SAMPLE.replace('150000', 'lots').replace('openai/', 'opnai/').replace('[coder]', '[codr]');
    expect(faultsOf(text).map((line) => line.split(':')[1])).toEqual(['9', '14', '19']);
  });

  it('never quotes a line that may hold a key', () => {
    const faults = faultsOf(`${SMALLEST}models:\n  providers:\n    p:\n      api_key: "sk-secret\n`).join();
    expect(faults).toMatch(/^team\.yaml:\d+:\d+: /);
    expect(faults).not.toContain('sk-secret');
  });

  it('is a problem and never a crash, however the file is damaged', () => {
    const junk = fc.constantFrom(
      '',
      ':',
      '- ',
      '[',
      '{',
      '"',
      '*a',
      '&a ',
      '<<: ',
      '\n',
      '!!set ',
      '? ',
      '~',
      '---\n',
    );
    fc.assert(
      fc.property(fc.nat(SAMPLE.length), fc.nat(20), junk, (at, cut, text) => {
        for (const fault of faultsOf(SAMPLE.slice(0, at) + text + SAMPLE.slice(at + cut)))
          expect(fault).toMatch(/^team\.yaml:\d+:\d+: /);
      }),
      { seed: 7, numRuns: 400 },
    );
  });
});

describe('an unknown key', () => {
  it('is a warning where it guards nothing', () => {
    expect(parse(`${SMALLEST}    gaol: Write\n`).warnings).toEqual([
      'team.yaml:4:5: unknown key "gaol" in agents[0] is ignored; did you mean "goal"?',
    ]);
  });

  it.each([
    ['checks: npm test', 'check'],
    ['readonyl: true', 'read_only'],
    ['only_tool: [read_file]', 'only_tools'],
  ])("is a fault where it is a slip for one of an agent's guards: %s", (line, key) => {
    expect(() => parse(`${SMALLEST}    ${line}\n`)).toThrow(`in agents[0]; did you mean "${key}"?`);
  });

  it.each([
    [
      'approvals:\n  - tool: run_command\n    quorom: 2',
      '6:5: unknown key "quorom" in approvals[0]; did you mean "quorum"?',
    ],
    [
      'policies:\n  require_plan_aproval: true',
      '5:3: unknown key "require_plan_aproval" in policies; did you mean "require_plan_approval"?',
    ],
    [
      'budget:\n  daily:\n    max_token: 5',
      '6:5: unknown key "max_token" in budget.daily; did you mean "max_tokens"?',
    ],
    ['budjet:\n  max_tokens: 5', '4:1: unknown key "budjet"; did you mean "budget"?'],
    ['max_cost_usd: 5', '4:1: unknown key "max_cost_usd"; indent it under "budget"'],
    ['    policies: {quorum: 2}', '4:5: unknown key "policies" in agents[0]; it belongs at the top level'],
    [
      '    budget: {max_tokens: 5}',
      `4:14: unknown key "max_tokens" in agents[0].budget; put it under daily or monthly, or in the top level's budget`,
    ],
    [
      '    budget: {dayly: {max_tokens: 5}}',
      '4:14: unknown key "dayly" in agents[0].budget; did you mean "daily"?',
    ],
    ['    budgt: {daily: {max_tokens: 5}}', '4:5: unknown key "budgt" in agents[0]; did you mean "budget"?'],
  ])('is a fault where ignoring it would switch a guard off: %j', (lines, message) => {
    expect(faultsOf(`${SMALLEST}${lines}\n`)).toEqual([`team.yaml:${message}`]);
  });
});

describe('the same team', () => {
  it.each([
    ['CRLF', SAMPLE.replaceAll('\n', '\r\n')],
    ['a byte order mark', `\uFEFF${SAMPLE}`],
    ['keys in capitals', SAMPLE.replace(/\w+:/g, (key) => key.toUpperCase())],
    [
      'keys in camel case or with hyphens',
      SAMPLE.replace('max_tokens', 'maxTokens').replace('max_att', 'max-att'),
    ],
    ['choices in other words', SAMPLE.replace('auto', 'Auto').replace('true', 'Yes')],
    ['numbers in quotes', SAMPLE.replace(/: (\d+)/g, ': "$1"')],
    ['one item in place of a list', SAMPLE.replace(/\[(\w+)\]/g, '$1')],
    ['empty sections', `---\n${SAMPLE}stages:\nworkspace:\n---\n`],
    ['anchors', `x-base: &base {max_attempts: 2}\n${SAMPLE.replace('max_attempts: 2', '<<: *base')}`],
  ])('comes from a file with %s', async (_, text) => {
    const { team, warnings } = await loadTeamFile(join(tempFolder({ 'team.yaml': text }), 'team.yaml'));
    expect(team).toEqual(parse(SAMPLE).team);
    expect(warnings).toEqual([]);
  });

  it('comes back from its own JSON', () => {
    const { team } = parse(SAMPLE);
    expect(parseTeam(JSON.parse(JSON.stringify(team))).team).toEqual(team);
  });

  it('keeps a number that stands for text as it was typed', () => {
    expect(parse('name: 1.10\nagents:\n  - name: 007\n').team).toMatchObject({
      name: '1.10',
      agents: [{ name: '007' }],
    });
  });
});

describe('a file that is refused whole', () => {
  const aliases = Array.from({ length: 10 }, (_, i) => `x-${i + 1}: &a${i + 1} [${`*a${i},`.repeat(10)}]\n`);

  it.each([
    ['too large', `${SMALLEST}#${'x'.repeat(MAX_FILE_BYTES)}`, 'at most 1 MiB'],
    ['aliases of aliases', `${SMALLEST}x-0: &a0 x\n${aliases.join('')}`, 'more than 100000 values'],
    [
      'aliases of long text',
      `${SMALLEST}x-0: &a ${'x'.repeat(100_000)}\nx-1: [${'*a,'.repeat(50)}]`,
      'more than 4000000 characters',
    ],
    ['an alias of itself', `${SMALLEST}x-0: &a [*a]`, 'no anchor is complete'],
    ['deep nesting', `${SMALLEST}x-0: ${'['.repeat(100)}${']'.repeat(100)}`, 'more than 40 levels'],
    ['two teams', `${SMALLEST}---\n${SMALLEST}`, 'a second YAML document'],
    ['Latin-1', Buffer.from(SAMPLE, 'latin1'), 'save it as UTF-8'],
    ['empty', '', 'this file is empty'],
  ])('says why: %s', async (_, content, message) => {
    await expect(loadTeamFile(join(tempFolder({ 'team.yaml': content }), 'team.yaml'))).rejects.toMatchObject(
      {
        kind: 'invalid',
        message: expect.stringContaining(message),
      },
    );
  });

  it('says when the path is missing or a folder', async () => {
    await expect(loadTeamFile(join(tempFolder(), 'team.yaml'))).rejects.toThrow('no such file');
    await expect(loadTeamFile(tempFolder())).rejects.toThrow('this is a folder');
  });
});

it("reads the sandbox's settings as people type them, and names a wrong one with its place", () => {
  const sandboxOf = (yaml: string) =>
    parseTeamFile(`name: a\nagents: [{name: b}]\nsandbox:\n  ${yaml}\n`, 'team.yaml').team.sandbox;
  expect(sandboxOf('env: {PORT: 0080, V: 3.10, CI: True, OFF: 0, EMPTY: ""}').env).toEqual({
    PORT: '0080',
    V: '3.10',
    CI: 'True',
    OFF: '0',
    EMPTY: '',
  });
  expect(sandboxOf('mounts: /opt/sdk').mounts).toEqual(['/opt/sdk']);
  expect(
    ['Ask', 'yes', '"true"', 'off'].map((word) => sandboxOf(`setup_network: ${word}`).setup_network),
  ).toEqual(['ask', true, true, false]);
  expect(() => sandboxOf('mounts: [/a, sdk]')).toThrow(
    /team.yaml:4:\d+: sandbox.mounts\[1\]: must begin with \//,
  );
  expect(() => sandboxOf('env: {MY-FLAG: 1}')).toThrow(/sandbox.env.*MY-FLAG.*must be a name such as/);
  expect(() => sandboxOf('setup_network: maybe')).toThrow(
    /setup_network cannot be "maybe".*true, false, ask/,
  );
});

it('takes lists of hosts and credentials, and refuses those that could not work', () => {
  const read = (sandbox: string) =>
    parseTeamFile(`${SMALLEST}    network: [a.test]\nsandbox: {${sandbox}}\n`, 'team.yaml');
  const credential = (variable: string, url: string) =>
    `credentials: [{variable: ${variable}, url: "${url}", headers: {Authorization: env:AUTH}}]`;
  expect(read(`setup_network: ["*.b.test:8443"], ${credential('NPM', 'https://a.test/npm')}`)).toMatchObject({
    team: { agents: [{ network: ['a.test'] }], sandbox: { setup_network: ['*.b.test:8443'] } },
    warnings: [],
  });
  expect(read(credential('NPM', 'https://c.test')).warnings.join()).toContain('nothing may reach c.test');
  expect(() => read('setup_network: [a.test, "https://b.test"]')).toThrow(
    /setup_network\[1\]: must be a host/,
  );
  expect(() => read('setup_network: a.test')).toThrow('For one host, write ["a.test"]');
  expect(() => read('setup_network: [a.test, 8080]')).toThrow(/\[1\]: is a port alone/);
  expect(() => read('setup_network: ["::1"]')).toThrow(/needs brackets/);
  expect(() => read('setup_network: [10.0.0.0/8]')).toThrow(/is a range/);
  expect(
    read('credentials: [{variable: A, url: "https://me:pw@a.test"}]').team.sandbox.credentials,
  ).toHaveLength(1);
  expect(() => read('run_commands_without_sandbox: true')).toThrow(/agents\[0\].network cannot be enforced/);
  expect(() => read(credential('HTTPS_PROXY', 'https://a.test'))).toThrow(/HTTPS_PROXY is already set/);
  expect(() => read(credential('NPM', 'a.test'))).toThrow(/the url of NPM must start with http/);
});
