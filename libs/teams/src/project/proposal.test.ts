import { execFileSync } from 'node:child_process';
import { shellWord } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { teamOfProfile } from '../auto/team';
import { parseTeamFile } from '../parse';
import { teamFileOf } from '../write';
import type { Project } from './project';
import { MAX_PARTS, proposeForCode, proposeForDocuments } from './proposal';
import { withCommands } from './team';

type Files = Record<string, string>;
const USUAL = 'npm npx python3 go cargo java mvn make';

const projectOf = (files: Files, programs = USUAL): Project => ({
  paths: new Set(Object.keys(files)),
  read: (path) => Promise.resolve(files[path] ?? ''),
  isExecutable: (path) => files[path]?.startsWith('#!') ?? false,
  isOnPath: (program) => programs.split(' ').includes(program),
});
const pkg = (fields: object = {}, test = 'vitest') => ({
  'package.json': JSON.stringify({ scripts: { test }, devDependencies: { vitest: '3' }, ...fields }, null, 2),
});
const PYTEST = { 'tests/test_a.py': 'def test_a(): pass' };
const VENV = 'python3 -m venv .venv && .venv/bin/python -m pip install';
const BY_PYTEST = '.venv/bin/python -m pytest';
const LIBRARY = '[build-system]\n[project]\nname = "a"\n';

const CASES: [string, files: Files, setup: unknown, check: string | undefined, programs?: string][] = [
  ['npm', { ...pkg(), 'package-lock.json': '' }, 'npm ci', 'CI=true npm test'],
  ['npm with no lockfile', pkg(), 'npm install --no-package-lock', 'CI=true npm test'],
  ['npm with nothing to install', pkg({ devDependencies: {} }), undefined, 'CI=true npm test'],
  [
    "npm's placeholder",
    pkg({ devDependencies: {} }, 'echo "Error: no test specified" && exit 1'),
    undefined,
    undefined,
  ],
  ['a script that watches', pkg({ devDependencies: {} }, 'jest --watchAll'), undefined, undefined],
  [
    'a script beside one that watches',
    pkg({ devDependencies: {}, scripts: { test: 'jest --watch', 'test:ci': 'jest --watchAll=false' } }),
    undefined,
    'CI=true npm run test:ci',
  ],
  [
    'pnpm on the PATH',
    { ...pkg(), 'pnpm-lock.yaml': '' },
    'pnpm install --frozen-lockfile',
    'CI=true pnpm test',
    'pnpm',
  ],
  [
    'an old pnpm that is not there',
    { ...pkg(), 'pnpm-lock.yaml': "lockfileVersion: '6.0'\n" },
    'npx --yes pnpm@8 install --frozen-lockfile',
    'CI=true npx --yes --offline pnpm@8 test',
  ],
  [
    'packageManager over a stray lockfile',
    { ...pkg({ packageManager: 'yarn@1.22.22+sha512.ab' }), 'package-lock.json': '' },
    'npx --yes yarn@1.22.22 install --ignore-engines',
    'CI=true npx --yes --offline yarn@1.22.22 test',
  ],
  [
    'a packageManager that is a command',
    pkg({ packageManager: 'pnpm@9; id' }),
    'npm install --no-package-lock',
    'CI=true npm test',
  ],
  [
    'yarn berry held by the project',
    { ...pkg(), 'yarn.lock': '__metadata:\n', '.yarnrc.yml': 'yarnPath: y.cjs\n' },
    'yarn install --immutable',
    'CI=true yarn test',
    'yarn',
  ],
  ['bun', { ...pkg(), 'bun.lockb': '' }, 'bun install --frozen-lockfile', 'CI=true bun run test', 'bun'],
  [
    'extras for tests, before those for development',
    {
      'pyproject.toml': `${LIBRARY}[project.optional-dependencies]\ndev = ["ruff"]\ntests = ["six"]\n`,
      ...PYTEST,
    },
    `${VENV} -e '.[tests]' pytest`,
    BY_PYTEST,
  ],
  [
    'a dependency group',
    { 'pyproject.toml': `${LIBRARY}[dependency-groups]\ntest = ["six"]\n`, ...PYTEST },
    `${VENV} 'pip>=25.1' && .venv/bin/python -m pip install -e . --group test pytest`,
    BY_PYTEST,
  ],
  [
    'uv',
    { 'pyproject.toml': `${LIBRARY}[dependency-groups]\ndev = ["six"]\n`, 'uv.lock': '', ...PYTEST },
    'uv sync --frozen --group dev && uv pip install pytest',
    BY_PYTEST,
    'uv',
  ],
  [
    'a uv.lock, with no uv on the PATH',
    { 'pyproject.toml': LIBRARY, 'uv.lock': '', ...PYTEST },
    'python3 -m venv ~/.uv && ~/.uv/bin/pip install uv && ~/.uv/bin/uv sync --frozen && ~/.uv/bin/uv pip install pytest',
    BY_PYTEST,
  ],
  [
    'an application',
    { 'pyproject.toml': '[project]\ndependencies = ["flask>=3", "--index-url=x"]\n', ...PYTEST },
    `${VENV} 'flask>=3' pytest`,
    BY_PYTEST,
  ],
  [
    'poetry',
    { 'pyproject.toml': '[tool.poetry.dependencies]\n[tool.poetry.group.test.dependencies]\n', ...PYTEST },
    expect.stringMatching(/^python3 -m venv .venv && \S+ poetry install --no-interaction --with test && /),
    BY_PYTEST,
    'poetry python3',
  ],
  [
    'setup.py',
    { 'setup.py': "setup(extras_require={'test': []})", ...PYTEST },
    `${VENV} -e '.[test]' pytest`,
    BY_PYTEST,
  ],
  [
    'requirements and unittest',
    {
      'requirements.txt': 'six',
      'requirements-dev.txt': 'mock',
      'tests/test_a.py': 'class A(TestCase): pass',
    },
    `${VENV} -r requirements.txt -r requirements-dev.txt`,
    '.venv/bin/python -m unittest discover -s tests',
  ],
  [
    'scripts with no manifest',
    { 'test_a.py': 'class A(unittest.TestCase): pass' },
    undefined,
    'python3 -m unittest',
  ],
  ['Go', { 'go.mod': 'module a\nrequire b v1\n' }, 'go mod download', 'go test ./...'],
  [
    'Go with a vendor folder',
    { 'go.mod': 'require b v1\n', 'vendor/modules.txt': '' },
    undefined,
    'go test ./...',
  ],
  ['a Cargo workspace', { 'Cargo.toml': '[workspace]\n' }, 'cargo fetch', 'cargo test --offline --workspace'],
  [
    'Maven',
    { 'pom.xml': '', mvnw: '#!', 'build.gradle': '' },
    expect.stringMatching(/^mvn .* -fn test /),
    'mvn -B -o test',
  ],
  [
    "Maven's wrapper",
    { 'pom.xml': '', mvnw: '' },
    expect.stringMatching(/^bash mvnw /),
    'bash mvnw -B -o test',
    'java',
  ],
  [
    'Gradle',
    { 'build.gradle.kts': '', gradlew: '#!' },
    expect.stringContaining('test || true'),
    './gradlew --no-daemon --offline test',
  ],
  ['a Makefile', { Makefile: 'check := 1\nall test: a\n\t./a\n' }, undefined, 'make test'],
  [
    'a Makefile with no such target',
    { Makefile: 'test := 1\n.PHONY: test\nunit-test:\n' },
    undefined,
    undefined,
  ],
  [
    'two ecosystems and a Makefile',
    { ...pkg(), 'Cargo.toml': '', Makefile: 'test:\n' },
    'npm install --no-package-lock && cargo fetch',
    'CI=true npm test && cargo test --offline',
  ],
  [
    'projects in folders',
    { 'my api/go.mod': '', 'core/Cargo.toml': '', 'examples/Cargo.toml': '' },
    '(cd core && cargo fetch)',
    "(cd core && cargo test --offline) && (cd 'my api' && go test ./...)",
  ],
  [
    'projects in folders of folders',
    { 'services/api/go.mod': '', 'services/api/tool/go.mod': '', 'a/b/c/go.mod': '' },
    undefined,
    '(cd services/api && go test ./...)',
  ],
];

test.each(CASES)(
  'proposes for %s, however the files were saved',
  async (...[, files, setup, check, programs]) => {
    const asOnWindows = Object.entries(files).map(([path, text]) => [
      path,
      text.startsWith('#!') ? text : `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n\r\n`,
    ]);
    for (const saved of [files, Object.fromEntries(asOnWindows) as Files]) {
      const proposal = await proposeForCode(projectOf(saved, programs));
      expect([proposal.setup, proposal.check]).toEqual([setup, check]);
    }
  },
);

test('says what it leaves out: a broken manifest, a missing tool, and projects past the limit', async () => {
  const files = { 'package.json': '{,', 'pyproject.toml': '[', 'Cargo.toml': '' };
  expect(await proposeForCode(projectOf(files, 'npm python3'))).toEqual({
    findings: [
      { source: 'package.json', remark: 'it is not valid JSON' },
      { source: 'pyproject.toml', remark: 'it is not valid TOML' },
      { source: 'Cargo.toml', remark: expect.stringContaining('cargo is not on the PATH') },
    ],
  });
  const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`p${index}/go.mod`, '']));
  const { findings } = await proposeForCode(projectOf(many));
  expect([findings.length, findings.at(-1)?.remark]).toEqual([
    MAX_PARTS + 1,
    expect.stringContaining('only'),
  ]);
});

test('a project in a folder that the check at the top leaves out is named', async () => {
  const { findings } = await proposeForCode(
    projectOf({ ...pkg(), 'backend/go.mod': '', 'web/package.json': pkg()['package.json'] }),
  );
  expect(findings.slice(1)).toEqual([
    { source: 'backend/go.mod', remark: expect.stringContaining('may not cover') },
  ]);
});

test('documents get the libraries that write them, and plain text needs none', async () => {
  expect((await proposeForDocuments(projectOf({ 'Sales.XLSX': '' }))).setup).toContain('matplotlib');
  expect((await proposeForDocuments(projectOf({ 'notes.txt': '' }))).setup).toBeUndefined();
});

test('a manifest of any shape gives a proposal, and its words stay words in a shell', async () => {
  const keys = fc.constantFrom('scripts', 'packageManager', 'dependencies', 'workspaces');
  await fc.assert(
    fc.asyncProperty(
      fc.oneof(fc.jsonValue(), fc.dictionary(keys, fc.jsonValue())),
      fc.string(),
      async (json, toml) => {
        const { findings } = await proposeForCode(
          projectOf({ 'package.json': JSON.stringify(json), 'pyproject.toml': toml }),
        );
        expect(findings).toHaveLength(2);
      },
    ),
    { seed: 3 },
  );
  const all = fc.sample(fc.string({ minLength: 1 }), { seed: 3, numRuns: 200 });
  const printed = execFileSync('sh', ['-c', `printf '%s\\n' ${all.map(shellWord).join(' ')}`], {
    encoding: 'utf8',
  });
  expect(printed).toBe(`${all.join('\n')}\n`);
});

test("a team with commands reads back with no warning, asks for the network, and loses those that are ''", () => {
  for (const inRepository of [true, false]) {
    const team = withCommands(
      teamOfProfile('software'),
      { setup: 'npm ci', check: 'npm test' },
      inRepository,
    );
    expect(parseTeamFile(teamFileOf(team), 'team.yaml')).toEqual({ team, warnings: [] });
    expect(team.sandbox.setup_network).toBe('ask');
    expect((inRepository ? team.repository : team.agents[0])?.check).toBe('npm test');
    expect(teamFileOf(withCommands(team, { setup: '', check: ' ' }, inRepository))).not.toContain('npm');
  }
});
