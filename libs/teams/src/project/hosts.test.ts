import { expect, test } from '@jest/globals';
import { packageHosts, type UserSettings } from './hosts';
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
    ['a.test:8443', 'scope.test'],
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
    ['env.test', 'files.test'],
  ],
  ['Yarn', { ...NODE, 'yarn.lock': '' }, {}, ['registry.npmjs.org', 'registry.yarnpkg.com']],
  [
    'pip with a further index',
    { 'requirements.txt': '--extra-index-url https://extra.test/simple\nsix' },
    {},
    ['pypi.org', 'files.pythonhosted.org', 'extra.test'],
  ],
  [
    'uv behind a mirror',
    {
      'pyproject.toml':
        '[project.urls]\nhome = "https://home.test"\n[[tool.uv.index]]\nurl = "https://uv.test/simple"\n',
      'uv.lock': 'wheels = [{ url = "https://wheels.test/a.whl" }]',
    },
    { files: { '.config/pip/pip.conf': '[global]\nindex-url = https://pip.test/simple' } },
    ['pip.test', 'uv.test', 'wheels.test'],
  ],
  [
    'Go',
    { 'go.mod': 'require a v1' },
    { env: { GOPROXY: 'https://a.test,https://b.test|direct' } },
    ['a.test', 'b.test'],
  ],
  [
    'Cargo with a git dependency',
    {
      'Cargo.toml': '',
      'Cargo.lock':
        'source = "registry+https://github.com/rust-lang/crates.io-index"\nsource = "git+https://git.test/a#1"',
    },
    {},
    ['index.crates.io', 'static.crates.io', 'git.test'],
  ],
  [
    'Maven behind a mirror',
    { 'pom.xml': '<url>https://home.test</url>' },
    { files: { '.m2/settings.xml': MIRROR('*') } },
    ['mirror.test'],
  ],
  [
    'Maven with a mirror of another repository',
    { 'pom.xml': '<repositories><repository><url>https://repo.test</url></repository></repositories>' },
    { files: { '.m2/settings.xml': MIRROR('other') } },
    ['repo.maven.apache.org', 'repo.test', 'mirror.test'],
  ],
  [
    'a project in a folder',
    { 'web/package.json': NODE['package.json'], 'web/.npmrc': 'registry=https://a.test' },
    {},
    ['a.test'],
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
