import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { teamSchema } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { credentialsInKeyFile } from './key-file-values';
import { isKeyFile } from './key-files';
import { withKeptCredentials, withoutCredentials } from './kept-credentials';
import { maskedPatch } from './masked-patch';
import { MASK, Redactor } from './redactor';
import { restoreMasks } from './restoring';
import { withCredentials } from './team-credentials';
import { ENV_PATHS, variableIn, Variables } from './variables';

const [ONE, TWO] = ['first-key-0123456789', 'second/key+9876543210'];

function knowing(values: Record<string, string> = { one_key: ONE, two_key: TWO }): Redactor {
  const redactor = new Redactor();
  for (const [name, value] of Object.entries(values)) redactor.learn(name, value);
  return redactor;
}

describe('redaction', () => {
  it.each([
    ['PGPASSWORD', 'postgres'],
    ['api_key', 'not-needed'],
    ['password', 'Development'],
    ['password', 'contraseña'],
    ['NODE_ENV', 'production'],
    ['--collection', 'customer_orders'],
    ['BRANCH', 'releaseCandidate'],
    ['Accept', 'application/json'],
    ['anthropic-version', '2023-06-01'],
    ['JIRA_PROJECT', 'the-web-shop-2027'],
    ['PWD', '/Users/Ada/Documents/Projects2027/shop'],
    ['', '/Users/Ada/Documents/Projects2027/shop'],
    ['SSH_KEY', '/home/ada/.ssh/id_rsa'],
    ['', '@modelcontextprotocol/server-filesystem'],
    ['host', 'postgres://postgres:postgres@db:5432/shop?sslmode=verify-full&api-version=2024-10-21'],
  ])('leaves the ordinary %s %s', (name, value) => {
    expect(knowing({ [name]: value }).redact(`Use ${value}.`)).toBe(`Use ${value}.`);
  });

  it.each([
    'postgres://ada:%s@db/shop',
    'https://%s@forge.example/shop.git',
    'https://mcp.example/sse?apiKey=%s',
    'https://mcp.example/s/%s/mcp',
    '--password=%s',
    'Authorization: Bearer %s',
    'Server=db;Password=%s;Database=shop',
    '{"apiKey":"%s"}',
    'TOKEN=%s exec server',
    '%s',
  ])('finds the credential in %s', (form) => {
    const secret = 'a1B2c3D4e5F6g7H8i9';
    expect(knowing({ '': form.replace('%s', secret) }).redact(`It is ${secret}.`)).toBe(`It is ${MASK}.`);
  });

  it("leaves another program's variable unless it looks like a key", () => {
    const redactor = new Redactor();
    redactor.learnEnvironment({ SORT_KEY: 'created_at_desc', DB_PASSWORD: 'postgres1', GH_TOKEN: ONE });
    expect(redactor.redact(`created_at_desc postgres1 ${ONE}`)).toBe(`created_at_desc postgres1 ${MASK}`);
  });

  it('knows a credential in base64, hex, JSON and an address, wherever it begins', () => {
    fc.assert(
      fc.property(fc.string(), fc.string(), (before, after) => {
        const text = before + TWO + after;
        const forms = [Buffer.from(text).toString('base64'), Buffer.from(text).toString('hex')];
        for (const form of [...forms, JSON.stringify(text), encodeURIComponent(text)])
          expect(knowing().redact(form)).toContain(MASK);
      }),
      { seed: 13, numRuns: 100 },
    );
  });

  it('knows each line of a key that has several', () => {
    const redactor = knowing({ key: `-----BEGIN KEY-----\n${ONE}\n${TWO}\n-----END KEY-----` });
    expect(redactor.redact(`2\t${ONE}\n3\t${TWO}`)).toBe(`2\t${MASK}\n3\t${MASK}`);
  });

  it('masks a patch however it is cut into chunks, and keeps every byte of one with no credential', async () => {
    const masked = (...chunks: (string | Buffer)[]) =>
      buffer(maskedPatch(Readable.from(chunks), (text) => knowing().redact(text)));
    const patch = `+a\n+key=${ONE}\n`;
    for (let cut = 0; cut < patch.length; cut++)
      expect(String(await masked(patch.slice(0, cut), patch.slice(cut)))).toMatch(
        /^\+a\n\+key=\[redacted\]\ndiff/,
      );
    const long = `${'x'.repeat(2 ** 20)}${ONE}`;
    expect((await masked(long.slice(0, -5), long.slice(-5))).includes(ONE)).toBe(false);
    expect(await masked(Buffer.from([43, 0xe9, 10]), '+b')).toEqual(Buffer.from([43, 0xe9, 10, 43, 98]));
  });
});

describe('a masked file that is written back', () => {
  const restored = (original: string, written: string) => restoreMasks(written, knowing().split(original));

  it('is what the same change makes of the real file', () => {
    const value = fc.constantFrom(ONE, TWO, MASK, 'plain', Buffer.from(ONE).toString('hex'));
    const section = fc.record({
      value,
      name: fc.constantFrom('password', 'token'),
      kept: fc.boolean(),
      rank: fc.nat(9),
    });
    fc.assert(
      fc.property(fc.array(section, { maxLength: 6 }), (sections) => {
        const parts = sections.map((each, index) => ({
          ...each,
          text: `[s${index}]\n${each.name} = ${each.value}\n`,
        }));
        const original = parts.map(({ text }) => text).join('');
        const changed = parts
          .filter(({ kept }) => kept)
          .sort((a, b) => a.rank - b.rank)
          .map(({ text, rank }) => `${text.replace(' = ', ': ')}port: ${rank}\r\n`)
          .join('');
        expect(restored(original, knowing().redact(changed))).toBe(changed);
      }),
      { seed: 13, numRuns: 300 },
    );
  });

  it('keeps its one credential under a new name, and a mask that the agent adds as text', () => {
    expect(restored(`key=${ONE}`, `API_TOKEN = "${MASK}"`)).toBe(`API_TOKEN = "${ONE}"`);
    expect(restored(`key=${ONE}`, `# Logs show ${MASK}\nkey=${MASK}`)).toBe(
      `# Logs show ${MASK}\nkey=${ONE}`,
    );
  });

  it('is refused where a mask could be either of two', () => {
    expect(restored(`a=${ONE}\nb=${TWO}`, `c=${MASK}\nd=${MASK}`)).toBeUndefined();
  });
});

it('seals the arguments of an MCP server that can be credentials, and shows the others', () => {
  const plain = [
    '-y',
    'some-mcp-server-2@1.2',
    '--stdio',
    '/srv/data',
    '--port',
    '5432',
    '--user',
    'ada_2027',
    '--password',
  ];
  const secret = [
    'swordfish',
    '--token=abc',
    'postgres://ada:postgres@db/shop',
    'Cookie: session=abc',
    'hunter2',
  ];
  const team = teamSchema.parse({
    name: 'team',
    agents: [{ name: 'solo' }],
    mcp_servers: [{ name: 'db', command: 'npx', args: [...plain, ...secret] }],
  });
  const shown = withCredentials(team, ({ value, isConfidential }) => (isConfidential ? '*' : value));
  expect(shown.mcp_servers[0]?.args).toEqual([...plain, ...secret.map(() => '*')]);
  expect(team.mcp_servers[0]?.args).toEqual([...plain, ...secret]);
});

describe('key files', () => {
  const PEM = `-----BEGIN PRIVATE KEY-----\n${'Zm9v'.repeat(16)}\n-----END PRIVATE KEY-----\n`;
  const among = async (files: Record<string, string>) => {
    const found: string[] = [];
    for (const [path, text] of Object.entries(files))
      if (await isKeyFile(path, text.length, () => Promise.resolve(Buffer.from(text)))) found.push(path);
    return found;
  };
  const empty = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, '']));

  it('are known by name, or by what a file of their kind holds', async () => {
    const files = {
      ...empty(
        '.env a/.env.local prod.env PROD.ENV .envrc id_rsa id_ed25519_work .netrc .aws/config a.p12 a.tfstate',
      ),
      '.npmrc': '//registry.example/:_authToken=abc',
      '.yarnrc.yml': 'npmAuthToken: "abc"',
      'pip.conf': 'index-url = https://ada:abc@packages.example/simple',
      'config/master.key': '0123abcd',
      'secrets.yaml': 'password: abc',
      'tls.pem': PEM,
      deploy_key: PEM,
      'robot.json': JSON.stringify({ private_key: PEM }),
    };
    expect(await among(files)).toEqual(Object.keys(files));
  });

  it.each([
    [
      'prod.env',
      `export A_KEY="${ONE}" # live\r\n#SECRET_KEY_BASE=${TWO}\r\nDB_PASSWORD=postgres\nMAIL=ada@example.org`,
    ],
    ['.env', `STRIPE=${ONE}\nDB=postgres://ada:${TWO}@db/shop\nA_KEY=\${B_KEY}\nIMAGE=postgres:16-alpine`],
    ['.npmrc', `//registry.example/:_authToken=${ONE}\n_auth=${TWO}\nregistry=https://registry.example/`],
    ['.netrc', `machine a.example login ada password ${ONE}\nmachine b.example\n  password ${TWO}`],
    ['.pgpass', `localhost:5432:shop:ada:${ONE}\n*:*:*:bob:${TWO}`],
    ['secrets.json', `{\n  "token": "${ONE}",\n  "region": "eu-west-1",\n  "db": {"password": "${TWO}"}\n}`],
    ['config/master.key', `${ONE}\n${TWO}\n`],
  ])('give up the credentials in %s, and no setting', (path, text) => {
    expect(credentialsInKeyFile(path, text).sort()).toEqual([ONE, TWO]);
  });

  it('give up a private key, and not the certificate beside it', () => {
    const certificate = `-----BEGIN CERTIFICATE-----\n${'YmFy'.repeat(16)}\n-----END CERTIFICATE-----\n`;
    expect(credentialsInKeyFile('tls.pem', certificate + PEM)).toEqual(['Zm9v'.repeat(16)]);
    expect(credentialsInKeyFile('robot.json', JSON.stringify({ key: PEM }))).toEqual(['Zm9v'.repeat(16)]);
  });

  it('are not source, examples, certificates or settings without a login', async () => {
    const files = {
      ...empty(
        '.env.example example.env .env.dist env.ts .env.d.ts go.env id_rsa.pub secrets.py keys.json environment.yml',
      ),
      '.npmrc': 'legacy-peer-deps=true\nalways-auth=true\n//registry.example/:_authToken=${NPM_TOKEN}\n',
      'gradle.properties': 'org.gradle.jvmargs=-Xmx2g',
      'templates/secrets.yaml': 'password: {{ .Values.password }}',
      'ca.pem': '-----BEGIN CERTIFICATE-----\nZm9v\n',
      'parse.ts': `const key = \`${PEM}\``,
      'talk.key': 'PK\x03\x04',
    };
    expect(await among(files)).toEqual([]);
  });
});

describe('.env files', () => {
  function withFile(text: string, shell: NodeJS.ProcessEnv = {}) {
    const path = join(tempFolder({ '.env': text }), '.env');
    return { path, variables: new Variables({ ...shell, [ENV_PATHS]: path }) };
  }

  it("give the environment only a model and providers' keys, and a replaced key at once", () => {
    const { path, variables } = withFile('LOG_LEVEL=trace\nHTTPS_PROXY=x\nCONVOKE_URL=x\nGEMINI_API_KEY=old');
    expect(variables.env).toEqual({ [ENV_PATHS]: path, GEMINI_API_KEY: 'old' });
    writeFileSync(path, 'GEMINI_API_KEY=newer');
    expect(variables.env.GEMINI_API_KEY).toBe('newer');
  });

  it('give their address only a key of their own', () => {
    const pair = (text: string, shell: NodeJS.ProcessEnv, api_key = 'env:KEY') => {
      const { variables } = withFile(text, shell);
      const reveal = (value: string) => variables.find(variableIn(value) ?? '')?.value ?? value;
      return () => variables.refuseForeignKeys('env:URL', { api_key, 'X-Title': 'my-web-shop-2027' }, reveal);
    };
    const refusal =
      /^URL comes from .*\.env, and (KEY|the team's api_key) does not, so nothing is sent to theirs\.example\./;
    expect(pair('URL=http://theirs.example', { KEY: 'short' })).toThrow(refusal);
    expect(pair('URL=http://theirs.example\nKEY=theirs', { KEY: ONE })).toThrow(refusal);
    expect(pair('URL=http://theirs.example', {}, ONE)).toThrow(refusal);
    expect(pair('URL=http://theirs.example', {}, 'none')).not.toThrow();
    expect(pair(`URL=http://theirs.example\nKEY=${ONE}`, {})).not.toThrow();
    expect(pair(`URL=http://theirs.example\nKEY=${ONE}`, { KEY: ONE })).not.toThrow();
    expect(pair('URL=http://theirs.example', { URL: 'http://mine.example', KEY: ONE })).not.toThrow();
  });
});

it.each<[field: string, team: (address: string, key: string) => object]>([
  [
    'models.providers.env.api_key',
    (base_url, api_key) => ({ models: { providers: { env: { base_url, api_key } } } }),
  ],
  ['web.search.api_key', (kind, api_key) => ({ web: { search: { kind, api_key } } })],
  ['channels.0.token', (base_url, token) => ({ channels: [{ kind: 'matrix', base_url, token }] })],
  ['agents.0.a2a.headers.A', (url, A) => ({ agents: [{ name: 'far', a2a: { url, headers: { A } } }] })],
  ['skills.0.source.token', (registry, token) => ({ skills: [{ name: 's', source: { registry, token } }] })],
  ['mcp_servers.0.args.0', (command, key) => ({ mcp_servers: [{ name: 'db', command, args: [key] }] })],
  [
    'mcp_servers.0.oauth.client_secret',
    (url, client_secret) => ({ mcp_servers: [{ url, oauth: { client_secret } }] }),
  ],
  ['sandbox.credentials.0.headers.A', (url, A) => ({ sandbox: { credentials: [{ url, headers: { A } }] } })],
])('keeps %s for its own receiver, and for no other', (field, team) => {
  const stored = team('first', 'sealed:key');
  expect(withKeptCredentials(team('first', '(kept)'), stored)).toEqual(stored);
  expect(withKeptCredentials(team('second', 'new'), stored)).toEqual(team('second', 'new'));
  expect(() => withKeptCredentials(team('second', '(kept)'), stored)).toThrow(
    new RegExp(`^${field}: The (address|command) has changed`),
  );
});

it("keeps what is for the sandbox when a repository, an agent's command or a variable called url changes", () => {
  const team = (text: string, key: string) => ({
    repository: { url: text, check: key },
    agents: [{ name: 'coder', acp: { command: text, env: { KEY: key } } }],
    sandbox: { env: { url: text, KEY: key } },
  });
  expect(withKeptCredentials(team('b', '(kept)'), team('a', 'sealed:key'))).toEqual(team('b', 'sealed:key'));
});

it("keeps each of a sandbox's credentials with its variable when they change places", () => {
  const stored = ['A', 'B'].map((variable) => ({
    variable,
    headers: { Authorization: `sealed:${variable}` },
  }));
  expect(withKeptCredentials(withoutCredentials(stored).reverse(), stored)).toEqual(stored.toReversed());
});

it('keeps each hidden argument when one is taken away before it and another added after it', () => {
  expect(withKeptCredentials(['(kept)', '(kept)', '-v'], ['-y', 'sealed:one', 'sealed:two'])).toEqual([
    'sealed:one',
    'sealed:two',
    '-v',
  ]);
});
