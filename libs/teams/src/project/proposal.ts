import { shellWord } from '@convoke/contracts';
import { documents } from './documents';
import { gradle, maven } from './jvm';
import { go, make, rust } from './native';
import { node } from './node';
import { inTurn, type Ecosystem, type Finding, type Project } from './project';
import { plainPython, python } from './python';

const ECOSYSTEMS: Ecosystem[] = [node, python, go, rust, maven, gradle];
/** A Makefile's `test` often installs or lints too, so it counts only where no manifest gives a check. */
const FALLBACKS: Ecosystem[] = [make, plainPython];
const NOT_PARTS =
  /^([._-].*|docs?|examples?|samples?|demos?|tests?|testdata|fixtures|bench.*|vendor|third.?party|node_modules)$/i;
export const MAX_PARTS = 8;

export interface Proposal {
  setup?: string;
  check?: string;
  findings: Finding[];
}

/** The `setup` and `check` that a project's manifests call for. With no check at its top, its folders are looked into. */
export async function proposeForCode(given: Project): Promise<Proposal> {
  const project = withCleanText(given);
  const findings = await findingsOf(project, ECOSYSTEMS);
  const lacksCheck = () => !findings.some(({ check }) => check);
  for (const fallback of FALLBACKS) {
    const isCovered = fallback === plainPython && (await python(project));
    if (lacksCheck() && !isCovered) findings.push(...(await findingsOf(project, [fallback])));
  }
  const parts = await findingsInParts(project);
  findings.push(...(lacksCheck() ? parts : uncovered(findings, parts)));
  return proposalOf(findings);
}

/** What a job on a folder of documents needs. */
export async function proposeForDocuments(project: Project): Promise<Proposal> {
  return proposalOf(await findingsOf(project, [documents]));
}

const proposalOf = (findings: Finding[]): Proposal => ({
  setup: inTurn(...findings.map(({ setup }) => setup)) || undefined,
  check: inTurn(...findings.map(({ check }) => check)) || undefined,
  findings,
});

async function findingsOf(project: Project, ecosystems: Ecosystem[]): Promise<Finding[]> {
  const found = await Promise.all(ecosystems.map(async (ecosystem) => ecosystem(project)));
  return found.flatMap((finding) => {
    if (!finding?.needs || project.isOnPath(finding.needs) !== false) return finding ?? [];
    return { source: finding.source, remark: `${finding.needs} is not on the PATH. Install it to use this` };
  });
}

function* foldersOf(project: Project): Iterable<[name: string, part: Project]> {
  const parts = new Map<string, Set<string>>();
  for (const path of project.paths) {
    const [, folder, inner] = /^([^/]+)\/(.*)$/s.exec(path) ?? [];
    if (folder && inner) parts.set(folder, (parts.get(folder) ?? new Set<string>()).add(inner));
  }
  for (const [folder, paths] of [...parts].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (NOT_PARTS.test(folder)) continue;
    const read = (path: string) => project.read(`${folder}/${path}`);
    yield [
      folder,
      { ...project, paths, read, isExecutable: (path) => project.isExecutable(`${folder}/${path}`) },
    ];
  }
}

/** The projects in folders. A folder that is none, such as `packages`, is looked into in its turn. */
async function* partsOf(project: Project, above = ''): AsyncIterable<Finding> {
  for (const [name, part] of foldersOf(project)) {
    const folder = above + name;
    const inside = (command?: string) => command && `(cd ${shellWord(folder)} && ${command})`;
    const found = await findingsOf(part, ECOSYSTEMS);
    for (const { source, setup, check, remark } of found)
      yield { source: `${folder}/${source}`, setup: inside(setup), check: inside(check), remark };
    if (found.length === 0 && !above) yield* partsOf(part, `${folder}/`);
  }
}

async function findingsInParts(project: Project): Promise<Finding[]> {
  const findings: Finding[] = [];
  for await (const finding of partsOf(project)) {
    if (findings.length === MAX_PARTS)
      return [
        ...findings,
        { source: finding.source, remark: `only the first ${MAX_PARTS} projects in folders count` },
      ];
    findings.push(finding);
  }
  return findings;
}

/** A check at the top may cover the folders of its own kind, as workspaces and modules do, but no others. */
function uncovered(top: Finding[], parts: Finding[]): Finding[] {
  return parts.flatMap(({ source, check }) =>
    check && !top.some((each) => source.endsWith(`/${each.source}`))
      ? [{ source, remark: `the check may not cover it. Its own would be \`${check}\`` }]
      : [],
  );
}

const withCleanText = (project: Project): Project => ({
  ...project,
  read: async (path) =>
    project.paths.has(path) ? (await project.read(path)).replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n') : '',
});
