import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { fakeHome, PROGRAM, SECRET } from './fake-home.suite';
import { inspectMachine } from './machine';
import { isWithin } from './paths';
import { describeTools } from './tools';
import { View } from './view';

const filesOf = (text: string, names: string) =>
  Object.fromEntries(
    names
      .split(/\s+/)
      .filter(Boolean)
      .map((name) => [name, text]),
  );

const HOME_SECRETS = filesOf(
  SECRET,
  `notes.txt .ssh/id_rsa .aws/credentials .netrc .git-credentials .pypirc .config/gh/hosts.yml
   .local/share/keyrings/login .local/share/app/token .cargo/credentials.toml .docker/config.json`,
);

interface Shape {
  env: Record<string, string>;
  programs: string;
  /** Files that the programs need. */
  needed?: string;
  links?: Record<string, string>;
  secret?: string;
  /** Folders that must stay the sandbox's own. */
  writable?: string;
}

const FNM = '.local/share/fnm/node-versions/v22/installation';
const UV = '.local/share/uv';
const SHAPES: Record<string, Shape> = {
  nvm: {
    env: { PATH: '~/.nvm/versions/node/v22/bin' },
    programs: '.nvm/versions/node/v22/bin/node .nvm/versions/node/v22/lib/node_modules/npm/bin/npm-cli.js',
    links: { '.nvm/versions/node/v22/bin/npm': '../lib/node_modules/npm/bin/npm-cli.js' },
    needed: '.nvm/versions/node/v22/include/node/node.h',
    secret: '.nvm/.git/config .nvm/package.json .nvm/versions/node/v22/etc/npmrc',
    writable: '.npm',
  },
  fnm: {
    env: { PATH: '~/../run/fnm_multishells/1/bin' },
    programs: `${FNM}/bin/node`,
    links: { '../run/fnm_multishells/1': `~/${FNM}` },
    needed: `../run/fnm_multishells/1/include/node/node.h`,
    secret: `${FNM}/etc/npmrc`,
  },
  volta: {
    env: { PATH: '~/.volta/bin', VOLTA_HOME: '~/.volta' },
    programs: '.volta/bin/volta-shim .volta/tools/image/node/22/bin/node',
    links: { '.volta/bin/node': 'volta-shim' },
    needed: '.volta/tools/user/platform.json .volta/layout.v4',
    secret: '.volta/hooks.json .volta/tools/image/node/22/etc/npmrc',
    writable: '.volta/tmp .volta/log',
  },
  pyenv: {
    env: { PATH: '~/.pyenv/shims:~/.pyenv/bin' },
    programs: '.pyenv/shims/python .pyenv/libexec/pyenv .pyenv/versions/3.12/bin/python',
    links: { '.pyenv/bin/pyenv': '../libexec/pyenv' },
    needed: '.pyenv/version .pyenv/pyenv.d/which/hook.bash',
    secret: '.pyenv/.git/config .pyenv/versions/3.12/pip.conf .pyenv/pyenv.d/exec/pip-rehash.bash',
  },
  'uv and pip --user': {
    env: { PATH: '~/.local/bin' },
    programs: `.local/bin/uv ${UV}/tools/ruff/bin/ruff ${UV}/python/cpython-3.12/bin/python3`,
    links: { '.local/bin/ruff': `~/${UV}/tools/ruff/bin/ruff` },
    needed: `${UV}/tools/ruff/pyvenv.cfg .local/lib/python3.12/site-packages/six.py`,
    secret: `${UV}/credentials/credentials.toml ${UV}/tools/ruff/uv-receipt.toml .local/state/history`,
    writable: `.cache/uv ${UV}/python/.lock .sandbox/lib`,
  },
  "a project's virtual environment": {
    env: { PATH: '~/shop/.venv/bin' },
    programs: 'pythons/3.12/bin/python3',
    links: { 'shop/.venv/bin/python': '~/pythons/3.12/bin/python3' },
    needed: 'shop/.venv/pyvenv.cfg shop/.venv/lib/site-packages/six.py pythons/3.12/lib/python3.12/os.py',
    secret: 'shop/.git/HEAD shop/.env shop/app.py shop/.venv/pip.conf',
  },
  'a virtual environment called .env': {
    env: { PATH: '~/.env/bin' },
    programs: '.env/bin/python',
    needed: '.env/pyvenv.cfg',
  },
  conda: {
    env: { PATH: '~/miniconda/bin:~/miniconda/condabin' },
    programs: 'miniconda/bin/python miniconda/condabin/conda miniconda/envs/ml/bin/python',
    needed: 'miniconda/conda-meta/history miniconda/ssl/cacert.pem',
    secret: 'miniconda/.condarc miniconda/pkgs/urls.txt miniconda/envs/ml/conda-meta/state',
  },
  rustup: {
    env: { PATH: '~/.cargo/bin' },
    programs: '.cargo/bin/rustup .rustup/toolchains/stable/bin/rustc',
    needed: '.rustup/settings.toml .rustup/toolchains/stable/lib/rustlib/components',
    secret: '.cargo/credentials',
    writable: '.cargo/registry .rustup/tmp',
  },
  'rustup outside the home': {
    env: { PATH: '~/../cargo/bin', RUSTUP_HOME: '~/../rustup' },
    programs: '../cargo/bin/rustup ../rustup/toolchains/stable/bin/rustc',
    needed: '../rustup/settings.toml ../rustup/update-hashes/stable',
  },
  Corepack: {
    env: { PATH: '~/bin' },
    programs: 'bin/pnpm',
    needed: '.cache/node/corepack/v1/pnpm/9.15.9/bin/pnpm.cjs',
    writable: '.cache/node/corepack/v1/yarn',
  },
  'scripts with their credentials beside them': {
    env: { PATH: '~/bin' },
    programs: 'bin/deploy bin/refresh-token',
    needed: 'bin/common.sh',
    secret: 'bin/github-token.txt bin/secrets.sh bin/client_secret.json',
  },
  Go: {
    env: { PATH: '~/sdk/go1/bin:~/go/bin' },
    programs: 'sdk/go1/bin/go go/bin/gopls',
    needed: 'sdk/go1/pkg/tool/compile sdk/go1/src/fmt/print.go sdk/go1/go.env',
    secret: 'go/src/private/main.go go/pkg/mod/private/main.go',
    writable: 'go/pkg .cache/go-build',
  },
  sdkman: {
    env: { PATH: '~/.sdkman/candidates/java/current/bin:~/.sdkman/candidates/maven/3/bin' },
    programs: '.sdkman/candidates/java/21/bin/javac .sdkman/candidates/maven/3/bin/mvn',
    links: { '.sdkman/candidates/java/current': '21' },
    needed: `.sdkman/candidates/java/current/conf/security/java.security
      .sdkman/candidates/maven/3/bin/m2.conf .sdkman/candidates/maven/3/boot/classworlds.jar`,
    secret: '.sdkman/candidates/maven/3/conf/settings.xml .m2/settings-security.xml',
    writable: '.m2/repository .gradle/caches',
  },
  asdf: {
    env: { PATH: '~/.asdf/shims' },
    programs: '.asdf/shims/node .asdf/installs/nodejs/22/bin/node .asdf/plugins/nodejs/bin/exec-env',
    needed: '.tool-versions',
    secret: '.asdf/installs/nodejs/22/etc/npmrc',
  },
  mise: {
    env: { PATH: '~/.local/share/mise/shims' },
    programs: '.local/bin/mise .local/share/mise/installs/go/1/bin/go',
    links: { '.local/share/mise/shims/go': '~/.local/bin/mise' },
    secret: '.config/mise/age.txt',
  },
  Homebrew: {
    env: { PATH: '~/../linuxbrew/bin' },
    programs: '../linuxbrew/Cellar/jq/1/bin/jq',
    links: { '../linuxbrew/bin/jq': '../Cellar/jq/1/bin/jq', '../linuxbrew/opt/onig': '../Cellar/onig/6' },
    needed: '../linuxbrew/Cellar/onig/6/lib/libonig.so ../linuxbrew/lib/ld.so',
    secret: '../linuxbrew/var/postgres/data ../linuxbrew/etc/redis.conf',
  },
  'tools that keep a token beside them': {
    env: { PATH: '~/.fly/bin:~/.pulumi/bin:~/.docker/bin:~/.tool:~/.config/tool/bin' },
    programs: '.fly/bin/fly .pulumi/bin/pulumi .tool/tool .config/tool/bin/tool',
    secret: '.fly/config.yml .pulumi/credentials.json .tool/session .config/tool/session .fly/bin/.env',
  },
  "a project's own programs": {
    env: { PATH: '~/shop/bin:~/shop/node_modules/.bin:~/shop/tools/bin:~/shop/scripts:~/site/bin' },
    programs: 'shop/bin/rails shop/node_modules/tsc/bin/tsc shop/tools/bin/x shop/scripts/deploy site/bin/x',
    links: { 'shop/node_modules/.bin/tsc': '../tsc/bin/tsc' },
    needed: 'shop/node_modules/its-dependency/index.js',
    secret: `shop/.git/HEAD shop/.env shop/lib/a.rb shop/tools/lib/a.rb shop/scripts/hosts.yml
      shop/node_modules/.cache/a.js site/Gemfile site/lib/a.rb`,
  },
  'a PATH with the home and its shared folders on it': {
    env: { PATH: '~:~/..:~/bin:~/.config:~/.local/share:~/Documents/bin:~/.odd/bin' },
    programs: 'script bin/tool Documents/bin/tool .odd/bin/tool',
    links: { 'bin/notes': '~/notes.txt', 'bin/keys': '~/.ssh', '.odd/lib': '~/.config', '.odd/share': '~' },
    secret: '.config/app/token Documents/taxes.txt lib/diary.txt ../other/notes.txt',
  },
};

test.each(Object.entries(SHAPES))('shows %s whole enough to run, and no secret', async (_, shape) => {
  const links = Object.entries(shape.links ?? {});
  const wanted = { ...filesOf(PROGRAM, shape.programs), ...filesOf('', shape.needed ?? '') };
  const isBehindLink = (name: string) => links.some(([link]) => isWithin(name, link));
  const { home, inspect } = fakeHome({
    ...HOME_SECRETS,
    ...filesOf(SECRET, shape.secret ?? ''),
    ...Object.fromEntries(Object.entries(wanted).filter(([name]) => !isBehindLink(name))),
    ...Object.fromEntries(links.map(([name, target]) => [name, `-> ${target}`])),
    ...Object.fromEntries(Object.entries(wanted).filter(([name]) => isBehindLink(name))),
  });
  const { machine, missing, leaks } = await inspect(shape.env);
  expect(missing(Object.keys(wanted))).toEqual([]);
  expect(leaks).toEqual([]);
  for (const folder of shape.writable?.split(' ') ?? []) {
    expect(machine.mounts.filter((mount) => isWithin(join(home, folder), mount))).toEqual([]);
  }
});

test('masks a .pem file that holds a private key, and not one that holds a certificate', async () => {
  const { inspect } = fakeHome({
    'bin/deploy.pem': `-----BEGIN PRIVATE KEY-----\n${SECRET}`,
    'bin/ca.pem': '-----BEGIN CERTIFICATE-----',
  });
  const { machine, missing } = await inspect({ PATH: '~/bin' });
  expect(machine.masks.map(({ path }) => path)).toContainEqual(expect.stringMatching(/deploy\.pem$/));
  expect(missing(['bin/ca.pem'])).toEqual([]);
});

test("shows a script's interpreter, though it is not on the PATH", async () => {
  const { inspect } = fakeHome({
    'bin/tool': '#!~/envs/tool/bin/python\n',
    'envs/tool/bin/python': PROGRAM,
    'envs/tool/pyvenv.cfg': '',
  });
  const { missing } = await inspect({ PATH: '~/bin' });
  expect(missing(['envs/tool/bin/python', 'envs/tool/pyvenv.cfg'])).toEqual([]);
});

test('keeps the order of the PATH, without what is relative, missing, repeated or a loop', async () => {
  const { home, inspect } = fakeHome({ 'b/bin/uv': PROGRAM, 'a/bin/gradle': PROGRAM, loop: '-> loop' });
  const { machine } = await inspect({ PATH: '.::bin:~/b/bin:~/gone:~/loop:~/a/bin/:~/b/bin:/proc/self' });
  const path = machine.env.PATH?.split(':');
  expect(path?.filter((folder) => folder.startsWith(home))).toEqual(
    ['b/bin', 'a/bin', '.sandbox/bin'].map((folder) => join(home, folder)),
  );
  expect(path?.filter((folder) => !/^\/(?!proc)/.test(folder))).toEqual([]);
  expect(describeTools(machine)).toEqual(expect.arrayContaining(['node', 'uv', 'gradle']));
  expect(describeTools({ env: { PATH: join(home, 'a/bin') } })).toEqual(['gradle']);
});

test('gives a home that can be written, whatever HOME is', async () => {
  const { home, above } = fakeHome({ '../link': '-> home' });
  const homeFor = async (HOME?: string) => {
    const machine = await inspectMachine({ HOME }, { mounts: [], hidden: [] });
    expect(machine.mounts.filter((mount) => isWithin(machine.home, mount))).toEqual([]);
    expect(machine.files.find(({ path }) => path === '/etc/passwd')?.text).toContain(`:${machine.home}:`);
    return machine.home;
  };
  expect(await homeFor(join(above, 'link'))).toBe(home);
  expect(await homeFor()).toMatch(/^\/./);
  for (const odd of ['/', '/tmp', '/usr/sbin', 'relative', join(above, 'gone')]) {
    expect(await homeFor(odd)).toBe('/home/sandbox');
  }
});

test('shows a folder that holds the home, as /usr may, without that home', () => {
  const { home, above } = fakeHome({ '../bin/sh': PROGRAM, 'bin/tool': PROGRAM, 'notes.txt': SECRET });
  const view = new View([home], []);
  view.show(above);
  view.show(join(home, 'bin'));
  expect(view.layout().mounts).toEqual([join(above, 'bin'), join(home, 'bin')]);
});

test("shows nothing of /etc's secrets", async () => {
  const { machine } = await fakeHome({}).inspect({ PATH: '/etc:/etc/ssl' });
  for (const path of ['/etc/shadow', '/etc/ssl/private', '/etc/pki/tls/private', '/etc/npmrc', '/etc/ssh']) {
    expect(machine.mounts.filter((mount) => isWithin(path, mount))).toEqual([]);
  }
});

test("shows a team's mounts whole, but for credentials and Convoke's own data", async () => {
  const { home, inspect } = fakeHome({
    ...HOME_SECRETS,
    ...filesOf(SECRET, 'data/.env data/a/b/prod.env data/a/.ssh/config data/convoke/db data/convoke/bin/x'),
    ...filesOf('', 'data/a/b/table.csv .config/tool/settings'),
    shortcut: '-> data',
  });
  const { missing, leaks } = await inspect(
    { PATH: '~/data/convoke/bin' },
    {
      mounts: ['~/shortcut', join(home, '.config'), '~/data/convoke/bin'],
      hidden: [join(home, 'shortcut/convoke')],
    },
  );
  expect(missing(['shortcut/a/b/table.csv', '.config/tool/settings'])).toEqual([]);
  expect(leaks).toEqual([]);
});

test('refuses a mount that is missing or would show too much, with the remedy', async () => {
  const { home, inspect } = fakeHome({ ...HOME_SECRETS, self: '-> ~' });
  const faults = {
    'does not exist on this machine. Create it': ['~/gone'],
    'whole home folder. Name the folders': ['/', '~', '~/', '~/self', '~/.ssh/..', dirname(home)],
    'the sandbox has its own of. Remove it': ['/proc', '/dev/null', '/workspace/data'],
    'relative path. Start it with': ['data'],
    'holds credentials': ['~/.ssh', '~/.netrc'],
  };
  for (const [fault, mounts] of Object.entries(faults)) {
    for (const mount of mounts) {
      await expect(inspect({}, { mounts: [mount] })).rejects.toMatchObject({
        kind: 'invalid',
        message: expect.stringMatching(new RegExp(`^sandbox.mounts: "${mount}" .*${fault}`)),
      });
    }
  }
});
