import { Change } from '@convoke/bus';
import { Problem, type Skill, type SkillChange, type SkillPackage } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { etagOfSkill, installedSkill, refuseStale, versionsNamed } from '@convoke/domain/definitions';
import { newestFirst } from '@convoke/skills';
import semver from 'semver';

const MAX_VERSIONS = 500;

/** Adds a package as a version of its skill. One that names no version gets the next number. */
export async function register(
  change: Change,
  by: string,
  fresh: SkillPackage,
  origin: string,
): Promise<Skill> {
  const ref = installedSkill(fresh.name);
  const versions = (await change.get(ref)) ?? [];
  const latest = newest(versions);
  // Going back to earlier content is an update too, if the content has no number of its own.
  const same = fresh.version
    ? versions.find(({ version }) => version === fresh.version)
    : (newest(versions.filter(({ origins }) => origins.includes(origin))) ?? latest);
  if (same?.sha256 === fresh.sha256) {
    if (!same.origins.includes(origin))
      change.put(
        ref,
        versions.map((each) => (each === same ? { ...same, origins: [...same.origins, origin] } : each)),
      );
    return same;
  }
  if (same && fresh.version)
    throw new Problem(
      'conflict',
      `Skill "${fresh.name}" ${fresh.version} is installed with other content, and a version never changes. Raise its version.`,
    );
  if (versions.length >= MAX_VERSIONS)
    throw new Problem('too_large', `Skill "${fresh.name}" has ${MAX_VERSIONS} versions. Give it a new name.`);
  const version = fresh.version ?? new semver.SemVer(latest?.version ?? '0.0.0').inc('patch').version;
  const skill = { ...fresh, version, origins: [origin], installed_at: change.nowIso };
  change.put(ref, [...versions, skill]);
  audit(change, by, 'skill.install', skill.name, { version, origin, sha256: skill.sha256 }, [
    { kind: 'skill', name: skill.name, before: latest && audited(latest), after: audited(skill) },
  ]);
  return skill;
}

const audited = ({ version, description, origins, sha256 }: Skill) => ({
  version,
  description,
  origins,
  sha256,
});

const listed = (versions: Skill[]) => ({ versions: versions.map(({ version }) => version) });

/** A version's files stay in the blob store, where live runs and replays read them. */
export async function changeVersions(
  change: Change,
  by: string,
  { action, name, version, if_match }: SkillChange,
): Promise<void> {
  const ref = installedSkill(name);
  const versions = (await change.get(ref)) ?? [];
  const named = versionsNamed(versions, name, version);
  refuseStale(if_match, etagOfSkill(versions), `Skill "${name}"`);
  if (action === 'delete') {
    const left = versions.filter((each) => !named.includes(each));
    if (left.length > 0) change.put(ref, left);
    else change.delete(ref);
    return audit(change, by, 'skill.delete', name, { versions: named.map((each) => each.version) }, [
      { kind: 'skill', name, before: listed(versions), after: left.length > 0 ? listed(left) : undefined },
    ]);
  }
  const earlier = versions.find(({ pinned }) => pinned)?.version ?? null;
  if (earlier === version) return;
  change.put(
    ref,
    versions.map(({ pinned, ...each }) =>
      each.version === version ? { ...each, pinned: true as const } : each,
    ),
  );
  audit(change, by, version ? 'skill.pin' : 'skill.unpin', name, {}, [
    { kind: 'skill', name, before: { pinned: earlier }, after: { pinned: version } },
  ]);
}

const newest = (versions: Skill[]): Skill | undefined => newestFirst(versions)[0];
