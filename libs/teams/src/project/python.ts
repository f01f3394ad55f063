import { shellWord } from '@convoke/contracts';
import { parse } from 'smol-toml';
import { firstOf, inTurn, valueAt, words, type Finding, type Project } from './project';

const PYTHON = '.venv/bin/python';
const TEST_NAMES = ['test', 'tests', 'testing'];
/** These also hold linters and the like, so they count only where nothing is named for the tests. */
const DEV_NAMES = ['dev', 'develop', 'development'];
const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/;
const MAX_READ_TEST_FILES = 5;

const requirementFilesOf = (names: string[]) =>
  names.flatMap((name) => [
    `requirements-${name}.txt`,
    `requirements_${name}.txt`,
    `${name}-requirements.txt`,
    `${name}_requirements.txt`,
    `requirements/${name}.txt`,
    `${name}/requirements.txt`,
  ]);

/** Where a project lists what its tests need. */
interface TestNeeds {
  extras: string[];
  groups: string[];
  files: string[];
}

export async function python(project: Project): Promise<Finding | undefined> {
  const source = firstOf(
    project,
    'pyproject.toml',
    'setup.py',
    'requirements.txt',
    ...requirementFilesOf([...TEST_NAMES, ...DEV_NAMES]),
  );
  if (!source) return undefined;
  let pyproject: unknown;
  try {
    pyproject = parse(await project.read('pyproject.toml'));
  } catch {
    return { source, remark: 'it is not valid TOML' };
  }
  const runner = await runnerOf(project);
  const needs = await testNeedsOf(project, pyproject);
  const pytest = runner === '-m pytest' && 'pytest';
  return {
    source,
    ...(withUvLock(project, needs, pytest) ??
      withPoetry(project, pyproject, needs, pytest) ??
      withPip(project, pyproject, needs, pytest)),
    ...(runner ? { check: `${PYTHON} ${runner}` } : { remark: 'the project has no test files' }),
  };
}

/** For scripts with tests and no manifest. */
export async function plainPython(project: Project): Promise<Finding | undefined> {
  const source = [...project.paths].find((path) => TEST_FILE.test(path) && /^(tests?\/)?[^/]+$/.test(path));
  const runner = source && (await runnerOf(project));
  if (!source || !runner) return undefined;
  if (runner !== '-m pytest') return { source, needs: 'python3', check: `python3 ${runner}` };
  return { source, ...intoVenv(project, ['pytest']), check: `${PYTHON} ${runner}` };
}

async function testNeedsOf(project: Project, pyproject: unknown): Promise<TestNeeds> {
  const legacy = `${await project.read('setup.py')}\n${await project.read('setup.cfg')}`;
  const legacyExtras = /extras_require/i.test(legacy) ? legacy : '';
  const under = (names: string[]): TestNeeds => ({
    extras: names.filter(
      (name) =>
        valueAt(pyproject, 'project', 'optional-dependencies', name) ??
        valueAt(pyproject, 'tool', 'poetry', 'extras', name) ??
        new RegExp(`['"]${name}['"]\\s*:|^${name}\\s*=`, 'm').test(legacyExtras),
    ),
    groups: names.filter((name) => valueAt(pyproject, 'dependency-groups', name)),
    files: requirementFilesOf(names).filter((path) => project.paths.has(path)),
  });
  const forTests = under(TEST_NAMES);
  return Object.values(forTests).flat().length > 0 ? forTests : under(DEV_NAMES);
}

type Installer = Pick<Finding, 'setup' | 'needs'>;
type Pytest = 'pytest' | false;

const flagged = (flag: string, values: string[]) => values.map((value) => `${flag} ${value}`);

/** Only the tool that wrote a lockfile reads it, and the newest versions often fail. So it is fetched if need be. */
function toolOf(project: Project, name: 'uv' | 'poetry'): { program: string; fetch?: string } {
  if (project.isOnPath(name)) return { program: name };
  const venv = `~/.${name}`;
  return {
    program: `${venv}/bin/${name}`,
    fetch: `python3 -m venv ${venv} && ${venv}/bin/pip install ${name}`,
  };
}

function withUvLock(project: Project, needs: TestNeeds, pytest: Pytest): Installer | undefined {
  if (!project.paths.has('uv.lock')) return undefined;
  const { program: uv, fetch } = toolOf(project, 'uv');
  const sync = words(
    `${uv} sync --frozen`,
    ...flagged('--extra', needs.extras),
    ...flagged('--group', needs.groups),
  );
  return {
    needs: fetch ? 'python3' : 'uv',
    setup: inTurn(fetch, sync, pytest && `${uv} pip install pytest`),
  };
}

function withPoetry(
  project: Project,
  pyproject: unknown,
  { extras }: TestNeeds,
  pytest: Pytest,
): Installer | undefined {
  if (!project.paths.has('poetry.lock') && !valueAt(pyproject, 'tool', 'poetry', 'dependencies'))
    return undefined;
  const { program: poetry, fetch } = toolOf(project, 'poetry');
  const groups = TEST_NAMES.filter((name) => valueAt(pyproject, 'tool', 'poetry', 'group', name));
  return {
    needs: 'python3',
    setup: inTurn(
      fetch,
      'python3 -m venv .venv',
      words(
        `POETRY_VIRTUALENVS_IN_PROJECT=true ${poetry} install --no-interaction`,
        ...flagged('--extras', extras),
        ...flagged('--with', groups),
      ),
      pytest && `${PYTHON} -m pip install pytest`,
    ),
  };
}

function withPip(
  project: Project,
  pyproject: unknown,
  { extras, groups, files }: TestNeeds,
  pytest: Pytest,
): Installer {
  const isPackage = project.paths.has('setup.py') || valueAt(pyproject, 'build-system') !== undefined;
  // An application lists its dependencies, and often cannot be built itself.
  const listed = [
    valueAt(pyproject, 'project', 'dependencies'),
    ...extras.map((name) => valueAt(pyproject, 'project', 'optional-dependencies', name)),
  ]
    .flat()
    .filter((each): each is string => typeof each === 'string' && /^\w/.test(each));
  const wanted = [
    ...(isPackage
      ? [`-e ${shellWord(extras.length > 0 ? `.[${extras.join(',')}]` : '.')}`]
      : listed.map(shellWord)),
    ...flagged('-r', [...(project.paths.has('requirements.txt') ? ['requirements.txt'] : []), ...files]),
    ...flagged('--group', groups),
    ...(pytest ? [pytest] : []),
  ];
  return intoVenv(project, wanted, groups.length > 0);
}

function intoVenv(project: Project, wanted: string[], hasGroups = false): Installer {
  const install = wanted.length > 0 && words('pip install', ...wanted);
  if (project.isOnPath('uv')) return { setup: inTurn('uv venv', install && `uv ${install}`) };
  return {
    needs: 'python3',
    setup: inTurn(
      'python3 -m venv .venv',
      hasGroups && `${PYTHON} -m pip install 'pip>=25.1'`,
      install && `${PYTHON} -m ${install}`,
    ),
  };
}

/** The arguments with which Python runs the tests, if there are any. */
async function runnerOf(project: Project): Promise<string | undefined> {
  const paths = [...project.paths];
  const tests = paths.filter((path) => TEST_FILE.test(path));
  const settings = [
    ...['pyproject.toml', 'setup.cfg', 'setup.py', 'tox.ini', 'requirements.txt'],
    ...requirementFilesOf([...TEST_NAMES, ...DEV_NAMES]),
  ];
  const texts = (files: string[]) => Promise.all(files.map((path) => project.read(path)));
  if (tests.length === 0 && !paths.some((path) => /^tests?\/.*\.py$/.test(path))) return undefined;
  const samples = await texts(tests.slice(0, MAX_READ_TEST_FILES));
  const namesPytest =
    paths.some((path) => /(^|\/)(conftest\.py|pytest\.ini)$/.test(path)) ||
    [...(await texts(settings)), ...samples].some((text) => /\bpytest\b/.test(text));
  if (namesPytest) return '-m pytest';
  if (project.paths.has('manage.py')) return 'manage.py test';
  // unittest would pass over plain test functions in silence.
  const areCases = samples.length > 0 && samples.every((text) => /TestCase\b/.test(text));
  if (!areCases || tests.some((path) => path.endsWith('_test.py'))) return '-m pytest';
  const folder = /^(.*)\//.exec(tests[0] as string)?.[1];
  return folder && !project.paths.has(`${folder}/__init__.py`)
    ? `-m unittest discover -s ${shellWord(folder)}`
    : '-m unittest';
}
