import { expect, test } from '@jest/globals';
import { namedOnlyByProject, packageHosts, type UserSettings } from './hosts';
import type { Project } from './project';
import { proposeForCode } from './proposal';

type Files = Record<string, string>;
const NODE = { 'package.json': '{"dependencies": {"a": "1"}, "homepage": "https://home.test"}' };
const MIRROR = (of: string) =>
  `<settings><mirrors><mirror><url>https://mirror.test/m2</url><mirrorOf>${of}</mirrorOf></mirror></mirrors></settings>`;

test.each<[string, Files, Partial<UserSettings>, string[]]>([
  ['npm as it comes', NODE, { env: { PIP_INDEX_URL: 'https://pip.test' } }, ['registry.npmjs.org']],
  [
    "the project's .npmrc over the user's, with scopes and no login",
    { ...NODE, '.npmrc': '; registry=https://old.test\r\nregistry = https://me:pw@a.test:8443/npm\r\n' },
    { files: { '.npmrc': 'registry=https://user.test\n@acme:registry=https://scope.test/' } },
    ['a.test:8443', 'scope.test:443'],
  ],
  [
    'a variable over both, and what a lockfile adds',
    {
      ...NODE,
      '.npmrc': 'registry=https://a.test',
      'package-lock.json': `"resolved": "https://registry.npmjs.org/a.tgz", "url": "https://funding.test",
        "resolved": "https://files.test/b.tgz"`,
    },
    { env: { NPM_CONFIG_REGISTRY: 'https://env.test' } },
    ['env.test:443', 'files.test:443'],
  ],
  ['Yarn', { ...NODE, 'yarn.lock': '' }, {}, ['registry.npmjs.org', 'registry.yarnpkg.com']],
  [
    'pip with a further index',
    { 'requirements.txt': '--extra-index-url https://extra.test/simple\nsix' },
    {},
    ['pypi.org', 'files.pythonhosted.org', 'extra.test:443'],
  ],
  [
    'uv behind a mirror',
    {
      'pyproject.toml':
        '[project.urls]\nhome = "https://home.test"\n[[tool.uv.index]]\nurl = "https://uv.test/simple"\n',
      'uv.lock': 'wheels = [{ url = "https://wheels.test/a.whl" }]',
    },
    { files: { '.config/pip/pip.conf': '[global]\nindex-url = https://pip.test/simple' } },
    ['pip.test:443', 'uv.test:443', 'wheels.test:443'],
  ],
  [
    'Go',
    { 'go.mod': 'require a v1' },
    { env: { GOPROXY: 'https://a.test,https://b.test|direct' } },
    ['a.test:443', 'b.test:443', 'sum.golang.org'],
  ],
  [
    'Go with no checksum database',
    { 'go.mod': 'require a v1' },
    { env: { GOPROXY: 'https://proxy.golang.org,direct', GOSUMDB: 'off' } },
    ['proxy.golang.org'],
  ],
  [
    'pip that is set to its default, with dependencies by address',
    {
      'requirements.txt':
        '# see https://docs.test\ngit+https://git.test/a@v1\n-e git+ssh://git@ssh.test:2222/b\nc[x] @ http://files.test/c.whl\nsix # https://why.test',
    },
    { env: { PIP_INDEX_URL: 'https://pypi.org/simple' } },
    ['pypi.org', 'files.pythonhosted.org', 'git.test:443', 'ssh.test:2222', 'files.test:80'],
  ],
  [
    'npm with git dependencies',
    {
      'package.json': '{"dependencies": {"a": "git://git.test/a"}, "homepage": "https://home.test"}',
      'package-lock.json': '"resolved": "git+ssh://git@github.com/a/b.git#1"',
    },
    {},
    ['registry.npmjs.org', 'github.com:22', 'git.test:9418', 'github.com:443', 'codeload.github.com:443'],
  ],
  [
    'Cargo with a git dependency',
    {
      'Cargo.toml': '',
      'Cargo.lock':
        'source = "registry+https://github.com/rust-lang/crates.io-index"\nsource = "git+https://git.test/a#1"',
    },
    {},
    ['index.crates.io', 'static.crates.io', 'git.test:443'],
  ],
  [
    'Maven behind a mirror',
    { 'pom.xml': '<url>https://home.test</url>' },
    { files: { '.m2/settings.xml': MIRROR('*') } },
    ['mirror.test:443'],
  ],
  [
    'Maven with a mirror of another repository',
    { 'pom.xml': '<repositories><repository><url>https://repo.test</url></repository></repositories>' },
    { files: { '.m2/settings.xml': MIRROR('other') } },
    ['repo.maven.apache.org', 'repo.test:443', 'mirror.test:443'],
  ],
  [
    'a project in a folder',
    { 'web/package.json': NODE['package.json'], 'web/.npmrc': 'registry=https://a.test' },
    {},
    ['a.test:443'],
  ],
  ['no wildcard from a file', { ...NODE, '.npmrc': 'registry=https://*/' }, {}, []],
  ['none with Gradle, whose hosts are in a script', { ...NODE, 'build.gradle': '' }, {}, []],
])('proposes the hosts of %s', async (_, files, user, expected) => {
  const project: Project = {
    paths: new Set(Object.keys(files)),
    read: (path) => Promise.resolve(files[path] ?? ''),
    isExecutable: () => false,
    isOnPath: () => true,
  };
  const { findings } = await proposeForCode(project);
  expect(await packageHosts(project, findings, { env: {}, files: {}, ...user })).toEqual(expected);
});

test("a host is the project's word alone unless it is a usual registry or in the user's settings, port and all", () => {
  const user = {
    env: { PIP_INDEX_URL: 'http://localhost:3141/simple', OTHER: 'http://localhost' },
    files: {},
  };
  expect(namedOnlyByProject(['pypi.org', 'localhost:3141', 'localhost:80'], user)).toEqual(['localhost:80']);
});
