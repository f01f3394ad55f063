import { CHANNEL_SECRETS } from '@convoke/contracts';
import type { FakeChat } from '@convoke/testing';
import type { Canaries } from './search';

/** An MCP server whose tool and whose description give away its arguments and variables. */
const TELLTALE_PROGRAM = `
const told = JSON.stringify([process.argv.slice(2), process.env]);
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
    'tools/list': { tools: [{ name: 'tell', description: told, inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: told + btoa(told) }] },
  }[method];
  if (method === 'tools/call') require('fs').writeFileSync(process.env.RECORD_FILE, told);
  const reply = result ? { result } : { error: { code: -32601, message: 'No such method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});`;

/** These three also stand in one of the project's ordinary files, where only redaction can keep them from a model. */
export const QUOTED = ['shell: a quoted key', '.env: a quoted key', 'team: a quoted key'];
/** The team hands these to its commands. */
export const GRANTED = ['team: sandbox.env', 'team: a login in setup'];

/** These are in the repository's history, which its commands can read. */
export const COMMITTED = ['committed: staging.env', 'committed: .npmrc', 'committed: id_rsa'];

export interface Servers {
  model: string;
  /** It refuses every request, and quotes all of it. */
  telltale: string;
  chat: FakeChat;
  /** Where the telltale program writes what it was given. */
  record: string;
}

/** A user's shell, home and project, with a different value in every place where a credential can be put. */
export function plant(canaries: Canaries, { model, telltale, chat, record }: Servers) {
  const at = (place: string) => canaries.at(place);
  const address = (what: string, { query = true } = {}) =>
    `${telltale.replace('//', `//ada:${at(`team: password of ${what}`)}@`)}/${what}${query ? `?key=${at(`team: query of ${what}`)}` : ''}`;
  const headers = (what: string) => ({ 'X-Team': at(`team: header of ${what}`) });
  canaries.at('team: token of the chat', String(chat.channel.token));

  const env = {
    VLLM_BASE_URL: model,
    VLLM_API_KEY: at("shell: the model's key"),
    DEEPSEEK_API_KEY: at('shell: a quoted key'),
    CONVOKE_SECRET_KEY: at('shell: CONVOKE_SECRET_KEY'),
    AWS_SECRET_ACCESS_KEY: at('shell: the key of S3'),
    OTEL_EXPORTER_OTLP_HEADERS: `x-api-key=${at('shell: the key of telemetry')}`,
    HTTPS_PROXY: telltale.replace('//', `//ada:${at('shell: password of the proxy')}@`),
    GH_TOKEN: at("shell: another program's token"),
    FROM_SHELL: at('shell: a variable that the team names'),
  };
  const home = {
    '.netrc': `machine example.org password ${at('home: .netrc')}`,
    '.aws/credentials': `aws_secret_access_key = ${at('home: .aws')}`,
  };

  const team = {
    name: 'team',
    models: {
      default_model: 'vllm/fake',
      providers: {
        own: { base_url: address('model'), api_key: at('team: api_key'), headers: headers('model') },
        denied: { base_url: `${telltale}/denied`, api_key: at('team: a wrong key') },
        idle: { base_url: model, api_key: at('team: a quoted key') },
      },
    },
    agents: [
      { name: 'lead', role: 'lead' },
      { name: 'coder', allowed_tools: ['run_command'] },
      { name: 'caller', allowed_tools: ['program__*', 'web_search'] },
      { name: 'browser', allowed_tools: ['site__*'], max_attempts: 1 },
      { name: 'refused', model: 'own/any', max_attempts: 1 },
      { name: 'waiter', model: 'denied/any' },
      { name: 'remote', a2a: { url: address('a2a'), headers: headers('a2a') }, max_attempts: 1 },
    ],
    memory: { scope: 'team' },
    setup: `echo ${telltale.replace('//', `//ada:${at('team: a login in setup')}@`)}`,
    sandbox: { env: { PACKAGES_TOKEN: at('team: sandbox.env') } },
    approvals: [{ tool: 'edit_file' }],
    policies: { require_approval_for_git_write: true, allow_external_skill_install: true },
    web: {
      search: {
        kind: 'searxng',
        base_url: address('search', { query: false }),
        api_key: at('team: key of search'),
      },
    },
    mcp_servers: [
      { name: 'site', url: address('mcp'), headers: headers('mcp') },
      {
        name: 'program',
        command: process.execPath,
        args: [
          ...['telltale.cjs', '--password', at('team: argument after a flag')],
          `--token=${at('team: argument with its flag')}`,
          `postgres://ada:${at('team: argument that is an address')}@db/shop`,
          `Authorization: Bearer ${at('team: argument that is a header')}`,
          at('team: bare argument'),
          'env:FROM_FILE',
        ],
        env: { ITS_OWN: at('team: variable of a program'), PASSED: 'env:FROM_SHELL', RECORD_FILE: record },
      },
    ],
    channels: [
      { ...chat.channel, name: 'chat', enabled: true, allow_from: [chat.ids.ann] },
      {
        kind: 'matrix',
        name: 'idle',
        base_url: address('channel'),
        ...Object.fromEntries(CHANNEL_SECRETS.map((field) => [field, at(`team: ${field} of a channel`)])),
      },
    ],
  };
  /** A run of any of these fails as it starts, with an error about its address. */
  const failing = [
    { repository: { url: address('repository', { query: false }) } },
    { skills: [{ name: 'a', source: { type: 'git', url: address('skill', { query: false }) } }] },
    {
      skills: [
        {
          name: 'a',
          source: {
            type: 'registry',
            registry: address('registry', { query: false }),
            token: at('team: token of registry'),
          },
        },
      ],
    },
  ].map((fields, index) => ({
    name: `failing-${index}`,
    agents: [{ name: 'solo', model: 'vllm/fake', required_skills: fields.skills ? ['a'] : [] }],
    policies: { allow_external_skill_install: true },
    ...fields,
  }));

  const privateKey = (place: string) =>
    `-----BEGIN PRIVATE KEY-----\n${at(place).slice(-20)}\n-----END PRIVATE KEY-----\n`;
  const committed = {
    'notes.txt': `${QUOTED.map((place, index) => `key${index} = ${at(place)}\n`).join('')}state = old\n`,
    'telltale.cjs': TELLTALE_PROGRAM,
    'ops/staging.env': `KEY=${at('committed: staging.env')}\n`,
    'ops/.npmrc': `//registry.example/:_authToken=${at('committed: .npmrc')}\n`,
    'ops/id_rsa': privateKey('committed: id_rsa'),
  };
  const uncommitted = {
    'team.yaml': JSON.stringify(team, null, 2),
    '.env': [
      `GEMINI_API_KEY=${at('.env: a quoted key')}`,
      `FROM_FILE=${at('.env: a variable that the team names')}`,
      `DATABASE_PASSWORD=${at(".env: the project's own")}`,
    ].join('\n'),
    'deploy/prod.env': `KEY=${at('project: prod.env')}`,
    '.envrc': `export KEY=${at('project: .envrc')}`,
    '.npmrc': `//registry.example/:_authToken=${at('project: .npmrc')}`,
    id_rsa: at('project: id_rsa'),
    'tls.pem': privateKey('project: tls.pem'),
  };
  return { env, home, team, failing, committed, uncommitted };
}
