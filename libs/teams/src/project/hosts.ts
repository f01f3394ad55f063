import { hostSchema } from '@convoke/contracts';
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
  projectFiles: string[];
  userFiles: string[];
  /** Only the strongest place that has such a setting counts. */
  replacing: RegExp;
  adding: RegExp;
  /** They name the address of each package. */
  lockfiles: string[];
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
  },
  {
    manifest: /^go\.(mod|work)$/,
    defaults: ['proxy.golang.org', 'sum.golang.org'],
    projectFiles: [],
    userFiles: ['.config/go/env'],
    replacing: setting('GOPROXY'),
    adding: setting('GOSUMDB'),
    lockfiles: [],
  },
  {
    manifest: /^Cargo\.toml$/,
    defaults: ['index.crates.io', 'static.crates.io'],
    projectFiles: ['.cargo/config.toml', '.cargo/config'],
    userFiles: ['.cargo/config.toml'],
    replacing: setting('replace-with'),
    adding: setting(String.raw`registry|index|CARGO_REGISTRIES_\w+_INDEX`),
    lockfiles: ['Cargo.lock'],
  },
  {
    manifest: /^pom\.xml$/,
    defaults: ['repo.maven.apache.org'],
    projectFiles: ['pom.xml', '.mvn/wrapper/maven-wrapper.properties'],
    userFiles: ['.m2/settings.xml'],
    replacing: /<mirror>(?=(?:(?!<\/mirror>)[^])*<mirrorOf>(\*|central|external:\*)[,<])[^]*?<\/mirror>/g,
    adding: /<(mirror|repositories|pluginRepositories)>[^]*?<\/\1>|^distributionUrl=.*/gm,
    lockfiles: [],
  },
];

/** In a lockfile, the other addresses are of home pages and funding. */
const LOCKED = /\b(?:resolved"?:?|tarball:|url =|registry =|source = (?="git))\s*\S+/g;
const YARN_DEFAULT = 'registry.yarnpkg.com';

function hostsIn(texts: string[]): string[] {
  const addresses = texts.flatMap(
    (text) => text.replaceAll('\\:', ':').match(/https?:\/\/[^\s"'<>,|]+/g) ?? [],
  );
  return addresses.flatMap((address) => (URL.canParse(address) ? new URL(address).host : []));
}

async function hostsOf(
  registry: Registry,
  project: Project,
  folder: string,
  user: UserSettings,
): Promise<string[]> {
  const read = (names: string[]) => Promise.all(names.map((name) => project.read(folder + name)));
  const places = [
    Object.entries(user.env).map(([name, value]) => `${name}=${value}`),
    await read(registry.projectFiles),
    registry.userFiles.map((name) => user.files[name] ?? ''),
  ].map((texts) => texts.join('\n'));
  const replaced = places.map((text) => text.match(registry.replacing)).find(Boolean);
  const locked = hostsIn((await read(registry.lockfiles)).flatMap((text) => text.match(LOCKED) ?? []));
  // npm alone takes its default registry in a lockfile to mean the one that is set.
  const isStandIn = (host: string) => replaced && host === 'registry.npmjs.org';
  return [
    ...(replaced ? hostsIn(replaced) : registry.defaults),
    ...(!replaced && project.paths.has(`${folder}yarn.lock`) ? [YARN_DEFAULT] : []),
    ...hostsIn(places.flatMap((text) => text.match(registry.adding) ?? [])),
    ...locked.filter((host) => !isStandIn(host)),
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
    for (const host of registry ? await hostsOf(registry, project, folder, user) : []) hosts.add(host);
  }
  return [...hosts]
    .filter((host) => !host.includes('*') && hostSchema.safeParse(host).success)
    .slice(0, MAX_HOSTS);
}
