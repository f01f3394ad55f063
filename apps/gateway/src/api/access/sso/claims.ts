import { MANAGER_TEAM, ROLES, type Human } from '@convoke/contracts';
import { EVERY, type Grant, type SsoSettings } from './settings';

/** As many as a reach can hold, and as long as a team's name can be. */
const MAX_TEAMS = 200;
const MAX_TEAM_CHARS = 100;

export type Claims = Record<string, unknown>;
export type Rights = Pick<Human, 'role' | 'reach'>;

/** A dot leads into an object, unless it is part of a name, as in `https://example.org/roles`. */
function claimAt(claims: unknown, path: string): unknown {
  if (typeof claims !== 'object' || claims === null) return undefined;
  if (Object.hasOwn(claims, path)) return (claims as Claims)[path];
  for (const [name, inner] of Object.entries(claims)) {
    const found = path.startsWith(`${name}.`) ? claimAt(inner, path.slice(name.length + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

const textsIn = (claim: unknown): string[] => [claim].flat().filter((each) => typeof each === 'string');

/** A single text can be a list with commas. Not so for groups, whose names often have them. */
const listIn = (claim: unknown): string[] =>
  textsIn(typeof claim === 'string' ? claim.split(',') : claim).map((each) => each.trim());

/** The highest role that the claims and groups give, with the teams that come with it. Undefined if they give none. */
export function rightsIn(
  claims: Claims,
  settings: Pick<SsoSettings, 'claims' | 'groups'>,
): Rights | undefined {
  const roles = listIn(claimAt(claims, settings.claims.role)).map((each) => each.toLowerCase());
  const groups = [EVERY, ...textsIn(claimAt(claims, settings.claims.groups))];
  const grants: Grant[] = [
    ...ROLES.filter((role) => roles.includes(role)).map((role) => ({ role, teams: [] })),
    { teams: listIn(claimAt(claims, settings.claims.teams)) },
    ...groups.flatMap((group) => settings.groups.get(group) ?? []),
  ];
  const role = ROLES.findLast((each) => grants.some((grant) => grant.role === each));
  if (!role) return undefined;
  // A viewer of one team who is an operator of another must not become an operator of both.
  const teams = grants.flatMap((grant) => ((grant.role ?? role) === role ? grant.teams : []));
  if (role === 'admin' || teams.includes(EVERY)) return { role, reach: 'everything' };
  const named = teams.filter(
    (team) => team && team.length <= MAX_TEAM_CHARS && team.toLowerCase() !== MANAGER_TEAM,
  );
  return { role, reach: { teams: [...new Set(named)].sort().slice(0, MAX_TEAMS), workers: [] } };
}
