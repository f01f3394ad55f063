import { posix } from 'node:path';
import { isOutage } from '@convoke/bus';
import {
  listOf,
  messageOf,
  Problem,
  type SkillNeed,
  type SkillPackage,
  type SkillSource,
} from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import { MODES, withFetched } from '@convoke/git';
import { Secrets, Settings } from '@convoke/platform';
import { withoutLogin } from '@convoke/secrets';
import {
  bundledSkills,
  describeSkill,
  fitsNeed,
  isOutside,
  originOf,
  Gathering,
  isLitter,
  isManifest,
  linkRefusal,
  MAX_SKILL_BYTES,
  readZip,
  storeSkill,
  type SkillFiles,
} from '@convoke/skills';
import { isWithin, loadManifest, normalizePath, readAtMost } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';

const REGISTRY_TIMEOUT_MS = 60_000;
/** Fetches skills from where a team or an administrator says that they are. */
@Injectable()
export class Sources {
  constructor(
    private readonly workspaces: Workspaces,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  originOf(source: SkillSource | undefined): string {
    return originOf(source, this.secrets);
  }

  async fetch(need: SkillNeed): Promise<SkillPackage> {
    const { name, source } = need;
    try {
      const found = await storeSkill(this.workspaces.blobs, await this.filesOf(need));
      if (found.name !== name.toLowerCase())
        throw new Problem('invalid', `the skill there is called "${found.name}".`);
      if (found.version && !fitsNeed(found.version, need))
        throw new Problem('invalid', `it has version ${found.version}, not ${need.version}.`);
      return found;
    } catch (error) {
      if (isOutage(error)) throw error;
      const cause = this.secrets.redact(messageOf((error as Error).cause ?? error));
      throw new Problem(
        'invalid',
        `Skill "${name}" cannot be installed${isOutside(source) ? ` from ${this.originOf(source)}` : ''}: ${cause}`,
      );
    }
  }

  async filesIn({ manifest }: SkillPackage): Promise<Iterable<string>> {
    return (await loadManifest(this.workspaces.blobs, manifest)).keys();
  }

  private async filesOf(need: SkillNeed): Promise<SkillFiles> {
    const { name, source, version } = need;
    if (source?.type === 'git') return this.fromGit(name, source);
    if (source && isOutside(source)) return this.fromRegistry(need, source);
    const bundled =
      source?.type === 'local'
        ? undefined
        : (await bundledSkills()).find((files) => describeSkill(files).name === name.toLowerCase());
    if (bundled) return bundled;
    throw new Problem(
      'not_found',
      `it is not installed${version ? ` in version ${version}` : ''}, and not bundled. Name its folder, ZIP or repository; \`convoke skills search\` lists what there is.`,
    );
  }

  /** Reads the objects and checks nothing out, so that nothing in the repository can run or lead elsewhere. */
  private fromGit(name: string, { url = '', ref, path }: SkillSource): Promise<SkillFiles> {
    return withFetched(this.secrets.resolve(url), ref, this.settings.env, async (git) => {
      const all = await git.list('FETCH_HEAD');
      const roots = all
        .filter((entry) => isManifest(entry.path))
        .map((entry) => normalizePath(posix.dirname(entry.path)));
      const root =
        path === undefined
          ? (roots.find((each) => posix.basename(each).toLowerCase() === name.toLowerCase()) ?? '')
          : normalizePath(path);
      if (!roots.includes(root) && new Set(roots).size !== 1)
        throw new Problem(
          'not_found',
          `there is no such skill. It has: ${listOf([...new Set(roots)], 20) || 'none'}.`,
        );
      const entries = all.filter(
        (entry) => isWithin(entry.path, root) && !isLitter(entry.path) && entry.mode !== MODES.submodule,
      );
      const contents = await git.read(entries.map(({ oid }) => oid));
      const gathering = new Gathering();
      for (const [index, entry] of entries.entries()) {
        const bytes = contents[index] as Buffer;
        if (entry.mode === MODES.link) throw linkRefusal(entry.path);
        await gathering.add(entry.path, bytes.length, entry.mode === MODES.executable, () =>
          Promise.resolve(bytes),
        );
      }
      return gathering.finish();
    });
  }

  private async fromRegistry(
    { name, version = '' }: SkillNeed,
    { registry = '', token }: SkillSource,
  ): Promise<SkillFiles> {
    const { url, headers: login } = withoutLogin(this.secrets.resolve(registry, { token }));
    const address = `${url.href.replace(/\/$/, '')}/v1/skills/${name}/zip?version=${encodeURIComponent(version)}`;
    const response = await fetch(address, {
      headers: token ? { Authorization: `Bearer ${this.secrets.resolve(token)}` } : login,
      signal: AbortSignal.timeout(REGISTRY_TIMEOUT_MS),
    });
    if (!response.ok)
      throw new Problem(
        'not_found',
        `it answered ${response.status}. Check the name, the version and the source's token.`,
      );
    return readZip(await readAtMost(response.body, MAX_SKILL_BYTES, 'The skill'));
  }
}
