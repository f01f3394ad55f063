import { canonicalHost, formatEndpoint, hostSchema } from '@convoke/contracts';
import type { Finding, Project } from './project';

const MAX_HOSTS = 30;

/** The user's settings for package managers, as a sandbox gets them. */
export interface UserSettings {
  env: Record<string, string>;
  /** By path from the home. */
  files: Record<string, string>;
}

/** Where one kind of project gets its packages. Settings are searched as text, with each variable as `NAME=value`. */
interface Registry {
  manifest: RegExp;
  /** Used unless a setting replaces them. */
  defaults: string[];
  /** A default that has a setting of its own. */
  kept?: { host: string; unless: RegExp };
  projectFiles: string[];
  userFiles: string[];
  /** Only the strongest place that has such a setting counts. */
  replacing: RegExp;
  adding: RegExp;
  /** They name the address of each package. */
  lockfiles: string[];
  /** They can name a dependency by its address. */
  manifests: string[];
  direct?: RegExp;
}

const setting = (name: string) => new RegExp(String.raw`^[ \t"]*(?:${name})["\t ]*[=: ].*`, 'gim');

const REGISTRIES: Registry[] = [
  {
    manifest: /^package\.json$/,
    defaults: ['registry.npmjs.org'],
    projectFiles: ['.npmrc', '.yarnrc', '.yarnrc.yml'],
    userFiles: ['.npmrc', '.yarnrc', '.yarnrc.yml'],
    replacing: setting('(npm_config_)?registry'),
    adding: setting(
      String.raw`(npm_config_)?@[\w.-]+:registry|npmRegistryServer|YARN_(NPM_)?REGISTRY(_SERVER)?|COREPACK_NPM_REGISTRY`,
    ),
    lockfiles: ['package-lock.json', 'npm-shrinkwrap.json', 'yarn.lock', 'pnpm-lock.yaml'],
    manifests: ['package.json'],
    direct: /"\w*[dD]ependencies"\s*:\s*\{[^}]*/g,
  },
  {
    manifest: /\.(py|txt)$|^pyproject\.toml$/,
    defaults: ['pypi.org', 'files.pythonhosted.org'],
    projectFiles: ['requirements.txt', 'uv.toml', 'pyproject.toml'],
    userFiles: ['.config/pip/pip.conf', '.config/uv/uv.toml'],
    replacing: setting('-i|(--|PIP_|UV_)?index[_-]url|UV_DEFAULT_INDEX'),
    adding: new RegExp(
      String.raw`${setting('(--|PIP_|UV_)?(extra[_-]index[_-]url|find[_-]links)|UV_INDEX').source}|^\[\[(tool\.uv\.index|index|tool\.poetry\.source)\]\][^[]*`,
      'gim',
    ),
    lockfiles: ['uv.lock', 'poetry.lock'],
    manifests: ['requirements.txt', 'pyproject.toml'],
    direct:
      /^[ \t]*(?:(?:-e|--editable|-f)[ =]*)?[\w+]+:\/\/\S+|^[^#\n]*[\w\]] *@ *[\w+]+:\/\/.*|[{,] *(?:git|url) *= *"[^"]+"/gm,
  },
  {
    manifest: /^go\.(mod|work)$/,
    defaults: ['proxy.golang.org', 'sum.golang.org'],
    kept: { host: 'sum.golang.org', unless: setting('GOSUMDB') },
    projectFiles: [],
    userFiles: ['.config/go/env'],
    replacing: setting('GOPROXY'),
    adding: setting('GOSUMDB'),
    lockfiles: [],
    manifests: [],
  },
  {
    manifest: /^Cargo\.toml$/,
    defaults: ['index.crates.io', 'static.crates.io'],
    projectFiles: ['.cargo/config.toml', '.cargo/config'],
    userFiles: ['.cargo/config.toml'],
    replacing: setting('replace-with'),
    adding: setting(String.raw`registry|index|CARGO_REGISTRIES_\w+_INDEX`),
    lockfiles: ['Cargo.lock'],
    manifests: ['Cargo.toml'],
    direct: /\bgit *= *"[^"]+"/g,
  },
  {
    manifest: /^pom\.xml$/,
    defaults: ['repo.maven.apache.org'],
    projectFiles: ['pom.xml', '.mvn/wrapper/maven-wrapper.properties'],
    userFiles: ['.m2/settings.xml'],
    replacing: /<mirror>(?=(?:(?!<\/mirror>)[^])*<mirrorOf>(\*|central|external:\*)[,<])[^]*?<\/mirror>/g,
    adding: /<(mirror|repositories|pluginRepositories)>[^]*?<\/\1>|^distributionUrl=.*/gm,
    lockfiles: [],
    manifests: [],
  },
];

/** In a lockfile, the other addresses are of home pages and funding. */
const LOCKED = /\b(?:resolved"?:?|tarball:|repo:|url =|git =|registry =|source = (?="git))\s*\S+/g;
const YARN_DEFAULT = 'registry.yarnpkg.com';

const PORTS: Record<string, number> = { http: 80, https: 443, ssh: 22, git: 9418 };
const ADDRESS =
  /\b(https?|ssh|git):\/\/(?:[^\s"'<>,|/]*@)?(\[[\da-f:.]+\]|[^\s"'<>,|/:#?]+)(?::(\d+)(?![\w-]))?/gi;
const USUAL = [...REGISTRIES.flatMap(({ defaults }) => defaults), YARN_DEFAULT];
/** An index whose files are on another host. */
const COMPANIONS: Record<string, string[]> = {
  'pypi.org': ['files.pythonhosted.org'],
  'test.pypi.org:443': ['test-files.pythonhosted.org:443'],
  'index.crates.io': ['static.crates.io'],
};
/** npm fetches a repository there as a tarball where it can. */
const GITHUB_FOR_NPM = ['github.com:443', 'codeload.github.com:443'];

/** Each with its port, since a host without one is open on all of them. */
function hostsIn(texts: string[]): string[] {
  return [...texts.join('\n').replaceAll('\\:', ':').matchAll(ADDRESS)].flatMap(
    ([, scheme = '', name = '', port = PORTS[scheme.toLowerCase()]]) => {
      const host = canonicalHost(name);
      const entry = USUAL.includes(host) ? host : formatEndpoint({ host, port: Number(port) });
      return [entry, ...(COMPANIONS[entry] ?? [])];
    },
  );
}

const settingsOf = ({ userFiles }: Registry, { env, files }: UserSettings) => ({
  variables: Object.entries(env)
    .map(([name, value]) => `${name}=${value}`)
    .join('\n'),
  files: userFiles.map((name) => files[name] ?? '').join('\n'),
});

async function hostsOf(
  registry: Registry,
  project: Project,
  [folder, source]: [string, string],
  user: UserSettings,
): Promise<string[]> {
  const read = (names: string[]) => Promise.all(names.map((name) => project.read(folder + name)));
  const found = (texts: string[], pattern?: RegExp) =>
    hostsIn(texts.flatMap((text) => (pattern && text.match(pattern)) ?? []));
  const { variables, files } = settingsOf(registry, user);
  const places = [variables, (await read(registry.projectFiles)).join('\n'), files];
  const replaced = places.map((text) => text.match(registry.replacing)).find(Boolean);
  const { kept, manifests } = registry;
  const packages = [
    ...found(await read(registry.lockfiles), LOCKED),
    ...found(await read(source.endsWith('.txt') ? [...manifests, source] : manifests), registry.direct),
  ];
  const isNpm = source === 'package.json';
  // npm alone takes its default registry in a lockfile to mean the one that is set.
  const isStandIn = (host: string) => replaced && host === 'registry.npmjs.org';
  return [
    ...(replaced ? hostsIn(replaced) : registry.defaults),
    ...(kept && !places.some((text) => text.match(kept.unless)) ? [kept.host] : []),
    ...(!replaced && project.paths.has(`${folder}yarn.lock`) ? [YARN_DEFAULT] : []),
    ...found(places, registry.adding),
    ...packages.filter((host) => !isStandIn(host)),
    ...(isNpm && packages.some((host) => host.startsWith('github.com:')) ? GITHUB_FOR_NPM : []),
  ];
}

/** The hosts that a project's package managers are set to use. None if one that has a setup is not known here. */
export async function packageHosts(
  project: Project,
  findings: Finding[],
  user: UserSettings,
): Promise<string[]> {
  const hosts = new Set<string>();
  for (const { source, setup } of findings) {
    const name = source.slice(source.lastIndexOf('/') + 1);
    const registry = REGISTRIES.find(({ manifest }) => manifest.test(name));
    if (!registry && setup) return [];
    const folder = source.slice(0, -name.length);
    for (const host of registry ? await hostsOf(registry, project, [folder, name], user) : [])
      hosts.add(host);
  }
  return [...hosts]
    .filter((host) => !host.includes('*') && hostSchema.safeParse(host).success)
    .slice(0, MAX_HOSTS);
}

/** Those of `hosts` that are neither a usual registry nor in the user's own settings. */
export function namedOnlyByProject(hosts: string[], user: UserSettings): string[] {
  const settings = REGISTRIES.flatMap((registry) =>
    Object.values(settingsOf(registry, user)).flatMap((text) =>
      [registry.replacing, registry.adding].flatMap((pattern) => text.match(pattern) ?? []),
    ),
  );
  const known = [...USUAL, ...hostsIn(settings)];
  return hosts.filter((host) => !known.includes(host));
}
