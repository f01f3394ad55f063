import type { Bus } from '@convoke/bus';
import { hasRole, type Principal } from '@convoke/contracts';
import { askerOf, audiencesOf, groupsOf, reachesApproval, reachesRun } from '@convoke/domain/access';
import { personId } from '@convoke/domain/definitions';
import {
  approverAudience,
  boardAudience,
  catalogueOf,
  deciderAudience,
  EVERYONE,
  indexOfFacet,
  LOOKUP_INDEX,
  type Facet,
  type ListName,
} from '@convoke/domain/lists';
import type { Members } from '../http/paging';

/** An audience in which someone looks for items, and which of its facets they may see. */
export interface Shelf {
  audience: string;
  shows: (facet: Facet) => boolean;
  /** They may see nothing that is later than this. */
  until?: string;
}

const inReach =
  (human: Principal) =>
  ({ run }: Facet) =>
    run !== undefined && (human.role === 'admin' || reachesRun(human, run));

export const ownShelf = (human: Principal): Shelf => ({
  audience: askerOf({ requester: human }),
  shows: inReach(human),
});

/** Where the runs are that someone may see. An administrator who wants one team's looks only at those. */
export async function shelvesOf(bus: Bus, human: Principal, teamId?: string): Promise<Shelf[]> {
  const audiences = await audiencesOf(bus, { ...human, reach: 'everything' });
  if (audiences === 'all')
    return [{ audience: teamId ? boardAudience(teamId) : EVERYONE, shows: () => true }];
  const groups = Object.entries((await bus.read.get(groupsOf(human))) ?? {});
  const lastWords = new Map(groups.map(([group, at]) => [askerOf({ requester: human, group }), at]));
  return audiences.map((audience) =>
    isTeam(audience)
      ? {
          audience: audience.toLowerCase(),
          shows: (facet) => isRunOf(audience, facet) && inReach(human)(facet),
        }
      : { audience, shows: inReach(human), until: lastWords.get(audience) },
  );
}

const isTeam = (audience: string) => audience.startsWith(boardAudience(''));
/** A team's board also has the tasks that the Manager's runs gave it, and those runs are not the team's to open. */
const isRunOf = (audience: string, { run }: Facet) =>
  boardAudience(run?.team_id ?? '') === audience.toLowerCase();

export async function approvalShelvesOf(bus: Bus, human: Principal): Promise<Shelf[]> {
  const ofRuns = await shelvesOf(bus, human);
  if (human.role === 'admin') return ofRuns;
  const reached = ({ approval }: Facet) => approval !== undefined && reachesApproval(human, approval);
  const asked = hasRole(human, 'operator') ? [approverAudience(), approverAudience(human.name)] : [];
  return [
    // In a group, an approval can come after the reader's last word, in a run that began before it.
    ...ofRuns.map(({ audience, shows }) => ({
      audience,
      shows: (facet: Facet) => reached(facet) && (isTeam(audience) || shows(facet)),
    })),
    ...[...asked, deciderAudience(personId(human))].map((audience) => ({ audience, shows: reached })),
  ];
}

/** The indexes on these shelves that have a wanted facet. */
export async function indexesOn(
  { redis, keys }: Bus,
  list: ListName,
  shelves: Shelf[],
  wanted: (facet: Facet) => boolean,
): Promise<Members[]> {
  const onShelf = async ({ audience, shows, until }: Shelf, partition: number) => {
    const catalogue = catalogueOf(list, audience);
    const names = await redis.zrange(keys.index(partition, catalogue), '0', '-1');
    return names.flatMap((name): Members[] => {
      const facet = JSON.parse(name) as Facet;
      if (!shows(facet) || !wanted(facet)) return [];
      const key = keys.index(partition, indexOfFacet(catalogue, name));
      const top = until ? `${until}~` : '~';
      const below = (limit: number, before = top) =>
        redis.zrevrangebylex(key, `(${before < top ? before : top}`, '-', 'LIMIT', 0, limit);
      return [{ below, drop: (member) => redis.zrem(key, member) }];
    });
  };
  const found = shelves.flatMap((shelf) => keys.allPartitions.map((partition) => onShelf(shelf, partition)));
  return (await Promise.all(found)).flat();
}

/** The runs that are filed under a key of `LOOKUP_INDEX`. */
export const lookUp = ({ redis, keys }: Bus, key: string): Members[] =>
  keys.allPartitions.map((partition) => {
    const index = keys.index(partition, LOOKUP_INDEX);
    return {
      async below(limit, before = '~') {
        const members = await redis.zrevrangebylex(index, `(${key} ${before}`, `(${key} `, 'LIMIT', 0, limit);
        return members.map((member) => member.slice(key.length + 1));
      },
      drop: (member) => redis.zrem(index, `${key} ${member}`),
    };
  });
