import { BUILTIN_REGISTRY, type Skill, type SkillNeed, type SkillSource } from '@convoke/contracts';
import semver from 'semver';
import { fitsNeed } from './description';

export const UPLOADED = 'uploaded';

export const isOutside = (source: SkillSource | undefined): boolean =>
  source?.type === 'git' ||
  (source?.type === 'registry' && (source.registry ?? BUILTIN_REGISTRY) !== BUILTIN_REGISTRY);

/** A source in words, with no credential in them. */
export function originOf(
  source: SkillSource | undefined,
  secrets: { resolve(value: string): string; redact(text: string): string },
): string {
  if (source?.type === 'local') return UPLOADED;
  if (!source || !isOutside(source)) return BUILTIN_REGISTRY;
  const address = secrets.resolve(source.url ?? source.registry ?? '').replace(/(?<=:\/\/)[^/]*@/, '');
  return [secrets.redact(address), source.ref, source.path].filter(Boolean).join(' ');
}

export const newestFirst = (versions: Skill[]): Skill[] =>
  versions.toSorted((a, b) => semver.rcompare(a.version, b.version));

/** The pinned version, unless a range rules it out. Otherwise the newest that fits, and with `origin` came from there. */
export function chosenVersion(
  versions: Skill[],
  needs: SkillNeed[] = [],
  origin?: string,
): Skill | undefined {
  const fitting = versions.filter(({ version }) => needs.every((need) => fitsNeed(version, need)));
  return (
    fitting.find(({ pinned }) => pinned) ??
    newestFirst(fitting).find(({ origins }) => !origin || origins.includes(origin))
  );
}
