// Real package managers and clients, through a sandbox's proxy. The models play scripts.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer, type IncomingMessage } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { connectFirst, redisServers, SILENT_LOG } from '@convoke/bus';
import type { Team } from '@convoke/contracts';
import {
  call,
  cleanEnv,
  newSite,
  registryEnv,
  serveOnLoopback,
  startCluster,
  startSentinels,
  tempFolder,
  tempRepository,
  until,
} from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { parse } from 'yaml';
import { atEnd } from './support/clean-up';
import { Terminal } from './support/command';
import { echo, shell } from './support/plays';
import { fakeModel, runner, Stack, teamOf } from './support/stack';

const TOKEN = 'tok-5f1c9a7e3b2d4c68';
const MIRRORS = (
  Object.values(registryEnv())
    .join(' ')
    .match(/https?:\/\/[^\s,|]+/g) ?? []
).map((url) => new URL(url).host);
const WITH_ADDRESSES = '--omit-lockfile-registry-resolved=false';
const POM =
  '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>';

/** What each of these commands gives an agent with this network. */
async function outputsOf(network: true | string[], commands: string[], rest: object = {}, env = {}) {
  const plays = commands.map((command) => shell(`mkdir -p /tmp/a && cd /tmp/a && ${command}`));
  const team = teamOf([runner('solo', { network })], rest);
  const stack = await Stack.start(team, { solo: [...plays, 'Done.'] }, { env: { ...registryEnv(), ...env } });
  const run = await stack.api.start();
  // A busy machine can take most of one wait for each command.
  for (const index of commands.keys())
    await until('a command ends', async () => (await stack.events(run, 'tool.finished'))[index]);
  await stack.api.ended(run);
  return (await stack.events(run, 'tool.finished')).map(({ output }) => output);
}

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** Serves a folder, to whoever has the token if one is given. `PUBLIC` in a file stands for the server's address. */
async function serveFolder(folder: string, token?: string) {
  const { url, stop } = await serveOnLoopback((request, _, response) => {
    const name = decodeURIComponent(request.url ?? '')
      .replace(/\?.*/, '')
      .replace(/\/$/, '/index.html');
    const file = [`${join(folder, name)}.json`, join(folder, name)].find(existsSync);
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    if (!file) return response.writeHead(404).end();
    const type = { json: 'application/json', html: 'text/html' }[file.slice(-4)];
    response.writeHead(200, { 'content-type': type ?? 'application/octet-stream' });
    return response.end(type ? readFileSync(file, 'utf8').replaceAll('PUBLIC', url) : readFileSync(file));
  });
  atEnd(stop);
  return new URL(url);
}

test.each([
  {
    name: 'npm',
    hosts: ['registry.npmjs.org'],
    commands: ['npm install --no-audit is-number@7.0.0 && ls node_modules'],
    made: 'is-number',
  },
  {
    name: 'pip and uv',
    hosts: ['pypi.org', 'files.pythonhosted.org'],
    commands: [
      'python3 -m pip install -q --target tools uv',
      'tools/bin/uv pip install --python python3 --target got six==1.16.0 && ls got',
    ],
    made: 'six.py',
  },
  {
    name: 'go',
    hosts: ['proxy.golang.org', 'sum.golang.org'],
    commands: ['go mod init a && go get github.com/google/uuid@v1.6.0 && cat go.sum'],
    made: 'uuid v1.6.0 h1:',
  },
  {
    name: 'cargo',
    hosts: ['index.crates.io', 'static.crates.io'],
    commands: [`cargo init -q --vcs none && echo 'itoa = "1"' >> Cargo.toml && cargo fetch`],
    made: 'Downloaded itoa',
  },
  {
    name: 'Maven',
    hosts: ['repo.maven.apache.org'],
    commands: [`echo '${POM}' > pom.xml && mvn -B -q clean && ls ~/.m2/repository/org/apache/maven/plugins`],
    made: 'maven-clean-plugin',
  },
])(
  '$name installs from a listed registry',
  async ({ hosts, commands, made }) => {
    const outputs = await outputsOf([...hosts, ...MIRRORS], commands);
    expect(outputs).toEqual(commands.map(() => expect.stringMatching(/^Exit code 0\./)));
    expect(outputs.at(-1)).toContain(made);
  },
  300_000,
);

test('git, ssh and Node reach listed hosts by name, and a failed setup names the host that it lacked', async () => {
  const { folder, git } = await tempRepository({ 'cloned.txt': '' });
  await git('update-server-info');
  const { port } = await serveFolder(join(folder, '.git'));
  let greeting = '';
  const ssh = await portOf(
    createServer((socket) => socket.once('data', (data) => ((greeting = String(data)), socket.end()))),
  );
  const site = await newSite(tempFolder());
  const [cert, key] = [readFileSync(site.cert), readFileSync(site.key)];
  const tls = await portOf(createTlsServer({ cert, key }, (_, response) => response.end('over TLS')));
  const ca = `ca: process.env.CA, servername: 'redis.test'`;
  const [cloned, , secured, refused] = await outputsOf(
    [`127.0.0.1:${port}`, 'my.localhost'],
    [
      `no_proxy= NO_PROXY= git clone -q http://127.0.0.1:${port}/ copy && ls copy`,
      `ssh -o BatchMode=yes -p ${ssh} git@my.localhost true`,
      `node -e "https.get('https://my.localhost:${tls}', { ${ca} }, (r) => r.pipe(process.stdout))"`,
      `git ls-remote git://other.localhost:${ssh}/a`,
    ],
    { sandbox: { env: { CA: readFileSync(site.ca, 'utf8') } } },
  );
  expect([cloned, greeting, secured]).toEqual([
    'Exit code 0.\ncloned.txt',
    expect.stringMatching(/^SSH-2\.0/),
    'Exit code 0.\nover TLS',
  ]);
  expect(refused).toContain(`Network: other.localhost:${ssh} was refused`);

  const setup = `npm view left --registry http://other.test:${port} --fetch-retries 0`;
  const [failed] = await outputsOf(['my.localhost'], ['true'], {
    setup,
    sandbox: { setup_network: [`127.0.0.1:${port}`] },
  });
  expect(failed).toMatch(
    new RegExp(`other.test:${port} was refused[^]*list that under sandbox.setup_network`),
  );
}, 300_000);

test('programs that know no proxy reach hosts by name, and a command reaches its own servers', async () => {
  // Convoke's own proxy stands in for the world, so that no name or port needs to exist.
  const world = createHttpServer().on('connect', ({ url }: IncomingMessage, socket: Socket) =>
    socket.end(`HTTP/1.1 200 OK\r\n\r\nat ${url}\n`),
  );
  const HTTPS_PROXY = `http://127.0.0.1:${await portOf(world)}`;
  const python = (port: number, host = 'far.test') =>
    `python3 -c "import socket; print(socket.create_connection(('${host}', ${port})).recv(99).decode())"`;
  const node = `env -i "$(which node)" -e "net.connect(443, 'far.test').pipe(process.stdout)"`;
  const permission = `node ${process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission'} --no-warnings -p 1`;
  const own = `true; python3 -m http.server 8000 >/dev/null 2>&1 & until curl -so /dev/null localhost:8000; do sleep 0.1; done
    for host in 0.0.0.0 127.0.0.2 app.localhost; do curl -so /dev/null -w '%{http_code} ' $host:8000; done; kill $!; wait`;
  const capabilities = 'grep -h CapEff /proc/[0-9]*/status | sort -u';
  expect(
    await outputsOf(
      true,
      [python(443), python(5432), node, permission, own, capabilities],
      {},
      { HTTPS_PROXY },
    ),
  ).toEqual(
    [
      'at far.test:443',
      'at far.test:5432',
      'at far.test:443',
      '1',
      '200 200 200',
      `CapEff:\t${'0'.repeat(16)}`,
    ].map((said) => `Exit code 0.\n${said}`),
  );
  expect(
    await outputsOf(
      ['far.test:70'],
      [python(70), python(443), python(443, 'other.test')],
      {},
      { HTTPS_PROXY },
    ),
  ).toEqual([
    'Exit code 0.\nat far.test:70',
    expect.stringContaining('Network: far.test:443 was refused'),
    expect.stringContaining('Network: other.test was refused'),
  ]);
}, 300_000);

test("`init` lists no private host on a project's word", async () => {
  const setupNetworkWith = async (npmrc: string) => {
    const { folder } = await tempRepository({
      'package.json': '{"dependencies": {"a": "1"}}',
      '.npmrc': npmrc,
    });
    const terminal = new Terminal({}, { npm_config_registry: 'http://localhost:4873' });
    await terminal.run(['init', '--dir', folder]);
    return (parse(readFileSync(join(folder, 'team.yaml'), 'utf8')) as Team).sandbox.setup_network;
  };
  expect(await setupNetworkWith('')).toEqual(['localhost:4873']);
  expect(await setupNetworkWith('@x:registry=http://localhost/')).toBe('ask');
});

test('npm and pip install from a private server whose token they never have', async () => {
  const tarball = { name: 'left', version: '1.0.0', dist: { tarball: 'PUBLIC/private/npm/files/left.tgz' } };
  const wheel = 'left-1.0-py3-none-any.whl';
  const folder = tempFolder({
    'package/package.json': JSON.stringify({ name: 'left', version: '1.0.0' }),
    'left.py': '',
    'left-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: left\nVersion: 1.0\n',
    'left-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'left-1.0.dist-info/RECORD': '',
    'private/npm/left.json': JSON.stringify({
      name: 'left',
      'dist-tags': { latest: '1.0.0' },
      versions: { '1.0.0': tarball },
    }),
    'private/npm/files/.keep': '',
    'private/simple/left/index.html': `<a href="PUBLIC/private/${wheel}">${wheel}</a>`,
  });
  const pack = `tar czf private/npm/files/left.tgz package && python3 -m zipfile -c private/${wheel} left.py left-1.0.dist-info`;
  await execa('sh', ['-c', pack], { cwd: folder, env: cleanEnv(), extendEnv: false });
  const url = await serveFolder(folder, TOKEN);
  const credentials = [
    { variable: 'PACKAGES', url: `${url.origin}/private`, headers: { Authorization: `Bearer ${TOKEN}` } },
  ];
  const npm = '--no-audit --registry "$PACKAGES/npm"';
  const fromLockfile = `sed -i "s|$PACKAGES|https://packages.localhost/private|" package-lock.json && grep -c packages.localhost package-lock.json`;
  const outputs = await outputsOf(
    [url.host],
    [
      `npm install left ${npm} ${WITH_ADDRESSES} && ls node_modules`,
      `${fromLockfile} && rm -r ~/.npm && npm ci ${npm} --replace-registry-host packages.localhost && ls node_modules`,
      `rm -r node_modules package-lock.json && npm install ${npm} --omit-lockfile-registry-resolved && ! grep resolved package-lock.json && ls node_modules`,
      'python3 -m pip install -q --target got --index-url "$PACKAGES/simple" left && ls got',
      `grep -rls ${TOKEN.slice(0, 8)} ~/.npm ~/.cache /tmp /etc /run /proc/*/environ; npm view left --registry ${url.origin}/private/npm`,
    ],
    { sandbox: { credentials } },
  );
  expect(outputs).toEqual([
    ...Array.from({ length: 4 }, () => expect.stringMatching(/^Exit code 0\.[^]*\nleft/)),
    expect.stringMatching(/^Exit code 1\.\nnpm (error|ERR!) code E401/),
  ]);
}, 300_000);

test('under `convoke serve`, a credential goes over TLS only to a trusted server, and its own ports are refused', async () => {
  const heard: unknown[] = [];
  const tlsServer = async () => {
    const site = await newSite(tempFolder());
    const [cert, key] = [readFileSync(site.cert), readFileSync(site.key)];
    const server = createTlsServer({ cert, key }, ({ headers }, response) => {
      heard.push(headers.authorization);
      response.end('private');
    });
    return { ca: site.ca, url: `https://127.0.0.1:${await portOf(server)}` };
  };
  const [trusted, untrusted] = [await tlsServer(), await tlsServer()];
  let own: string[] = [];
  const get = (url: string) => `node -e "fetch('${url}').then((r) => r.text()).then(console.log)"`;
  const probe = (host: string) => `"$GIT_PROXY_COMMAND" ${host.replace(':', ' ')} </dev/null`;
  const model = await fakeModel({
    solo: [() => shell([get('$TRUSTED'), get('$UNTRUSTED'), ...own.map(probe)].join('; ')), echo],
  });
  const headers = { Authorization: 'env:PACKAGES_AUTH' };
  const credentials = [
    { variable: 'TRUSTED', url: trusted.url, headers },
    { variable: 'UNTRUSTED', url: untrusted.url, headers },
  ];
  const team = teamOf([runner('solo', { network: ['127.0.0.1'] })], { sandbox: { credentials } });
  const terminal = new Terminal(
    { 'team.yaml': JSON.stringify(team) },
    {
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
      NODE_EXTRA_CA_CERTS: trusted.ca,
      PACKAGES_AUTH: `Bearer ${TOKEN}`,
    },
  );
  const { api } = await terminal.serve(['--team', 'team.yaml']);
  const record = JSON.parse(readFileSync(join(terminal.folder, '.convoke/server.json'), 'utf8')) as Record<
    string,
    string
  >;
  own = [
    new URL(record.url ?? '').host,
    new URL(record.redis_url ?? '').host,
    `127.0.0.1:${record.control_port}`,
  ];

  const { answer } = await api.finish();
  expect(answer).toMatch(/\nprivate\n.*cannot be reached: .*certificate/);
  expect(heard).toEqual([`Bearer ${TOKEN}`]);
  for (const host of own) expect(answer).toContain(`Network: ${host} was refused: it is Convoke's own`);
}, 120_000);

test('with `network: true`, a running command finds a server that the machine starts later', async () => {
  const server = createServer((socket) => socket.end('found\n'));
  const wait = 'until read -r port <port && cat </dev/tcp/127.0.0.1/$port; do sleep 0.1; done 2>/dev/null';
  const folder = tempFolder();
  const team = teamOf([runner('solo', { network: true })], { sandbox: { mounts: [folder] } });
  const stack = await Stack.start(team, {
    solo: [
      call('run_command', { command: `cd ${folder}; ${wait}`, background: true }),
      async () => {
        await execa('sh', ['-c', `echo ${await portOf(server)} > port`], { cwd: folder });
        return call('read_process', { id: 'p1', wait_seconds: 20 });
      },
      'Done.',
    ],
  });
  const { id } = await stack.api.finish();
  expect((await stack.events(id, 'tool.finished'))[1]?.output).toBe('Exit code 0.\nfound');
});

test.each([
  ['a Cluster', startCluster],
  ['Sentinels', startSentinels],
])(
  "every server of %s counts as Convoke's own, though REDIS_URL names one",
  async (_, start) => {
    const group = await start(tempFolder());
    atEnd(() => group.stop());
    const url = group.url.replace(/(,[\w.]+:\d+)+/, '');
    const redis = await connectFirst(url, SILENT_LOG);
    atEnd(() => redis.disconnect());
    const nodes = [...group.nodes, ...('sentinels' in group ? (group.sentinels as typeof group.nodes) : [])];
    expect(nodes.length).toBeGreaterThan(2);
    expect((await redisServers(url, redis)).map(({ port }) => port)).toEqual(
      expect.arrayContaining(nodes.map(({ port }) => port)),
    );
  },
  120_000,
);
