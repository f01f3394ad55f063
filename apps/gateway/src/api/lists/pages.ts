import type { Bus } from '@convoke/bus';
import type { Approval, ApprovalStatus, Principal, Run, RunStatus, TaskStatus } from '@convoke/contracts';
import { maySeeApproval, maySeeRun, ownsRun } from '@convoke/domain/access';
import { APPROVAL_INDEX, approvals, PENDING_APPROVAL_INDEX, runOfApproval } from '@convoke/domain/approvals';
import { inOrder, markOfTask, type Task } from '@convoke/domain/board';
import { latestRuns } from '@convoke/domain/conversations';
import { currentId, teamIdOfRun } from '@convoke/domain/definitions';
import {
  ASKING,
  ASKING_IN_TROUBLE,
  boardsOf,
  conversationLookup,
  forgetWords,
  listedTasks,
  markLookup,
  type Facet,
} from '@convoke/domain/lists';
import { idInMember, RUN_INDEX, runIndexMember, runs, runsIn, snapshots } from '@convoke/domain/runs';
import { pageOfMembers, type Members, type Page } from '../http/paging';
import { busyAskingRuns } from './busy-runs';
import { listedFrom } from './list-migration';
import { merged, narrowed, within, type Period } from './narrowing';
import { Search, type Wanted } from './search';
import { approvalShelvesOf, indexesOn, lookUp, ownShelf, shelvesOf } from './sources';

// The indexes only say where to look. What a page shows is decided by each item's own record.

/** A restore leaves out the runs whose archives are lost, and their entries go when a page first meets them. */
const drop = (sources: Members[], member: string) =>
  Promise.all(sources.flatMap((source) => source.drop?.(member) ?? []));

const few = (members: string[]): Members => ({
  below: (_, before = '~') => Promise.resolve(members.filter((member) => member < before)),
});

const idOfTeam = async (bus: Bus, name: string | undefined) =>
  name ? (await currentId(bus, name)).toLowerCase() : undefined;

/** Until the migration is through, the older items are found only by looking at each one. */
async function notYetIndexed(bus: Bus, index: string): Promise<Members[]> {
  const from = await bus.read.get(listedFrom);
  if (from === '') return [];
  // An approval can be much younger than its run.
  const top = (index === RUN_INDEX && from) || '~';
  return [{ below: (limit, before = top) => bus.read.index(index, limit, before < top ? before : top) }];
}

/** For a source that knows nothing of its reader. */
const onlyVisible = (bus: Bus, human: Principal, source: Members, fits?: (run: Run) => Promise<boolean>) =>
  narrowed(source, {
    keeps: (members) =>
      Promise.all(
        members.map(async (member) => {
          const run = await bus.read.get(runs(idInMember(member)));
          return run !== undefined && (await maySeeRun(bus, human, run)) && (!fits || (await fits(run)));
        }),
      ),
  });

async function pageOfVisibleRuns<T>(
  bus: Bus,
  human: Principal,
  sources: Members[],
  page: Page,
  show: (run: Run) => T | undefined | Promise<T | undefined>,
) {
  return pageOfMembers(sources, page, async (member) => {
    const run = await bus.read.get(runs(idInMember(member)));
    if (!run) await Promise.all([drop(sources, member), forgetWords(bus, member)]);
    return run && (await maySeeRun(bus, human, run)) ? show(run) : undefined;
  });
}

export interface RunFilter extends Wanted, Period {
  team?: string;
  /** It only narrows the search: a status is partly derived, so `show` must check it. */
  statuses?: RunStatus[];
  /** Only the reader's own runs. */
  own?: boolean;
  /** Only the reader's own runs in the conversations of this name, or only those of them that are live. */
  conversation?: { name: string; live?: boolean };
}

const STATES: Partial<Record<RunStatus, string[]>> = {
  running: ['running', ASKING_IN_TROUBLE],
  waiting_approval: [ASKING, ASKING_IN_TROUBLE],
};

async function sourcesOfRuns(
  bus: Bus,
  human: Principal,
  filter: RunFilter,
  search: Search,
  teamId?: string,
): Promise<Members[]> {
  const { statuses, own, conversation } = filter;
  if (conversation) return lookUp(bus, conversationLookup(human, conversation.name, conversation.live));
  const states = statuses?.flatMap((status) => STATES[status] ?? status);
  const wanted = ({ state, run }: Facet) =>
    (!states || states.includes(state)) && (!teamId || run?.team_id === teamId);
  const shelves = own ? [ownShelf(human)] : await shelvesOf(bus, human, teamId);
  const busy = statuses?.includes('running') ? await busyAskingRuns(bus) : [];
  return [
    ...indexesOn(bus, 'runs', shelves, wanted).map((each, partition) =>
      search.runsIn(within(each, filter), partition),
    ),
    onlyVisible(bus, human, within(few(busy), filter), (run) => search.matchesRun(run)),
  ];
}

/** The runs that someone may see, the latest first. `show` returns nothing for one to pass over. */
export async function pageOfRuns<T>(
  bus: Bus,
  human: Principal,
  filter: RunFilter,
  page: Page,
  show: (run: Run) => T | undefined | Promise<T | undefined>,
) {
  const { own, conversation } = filter;
  const teamId = await idOfTeam(bus, filter.team);
  const fits = (run: Run) =>
    (!teamId || teamIdOfRun(run).toLowerCase() === teamId) &&
    (!(own || conversation) || ownsRun(human, run)) &&
    (!conversation || run.conversation === conversation.name);
  const search = new Search(bus, human, filter);
  const older = (await notYetIndexed(bus, RUN_INDEX)).map((each) => within(each, filter));
  const sources = [
    ...(await sourcesOfRuns(bus, human, filter, search, teamId)),
    ...(search.isEmpty ? older : older.map((each) => onlyVisible(bus, human, each))),
  ];
  return pageOfVisibleRuns(bus, human, sources, page, async (run) =>
    fits(run) && (await search.matchesRun(run)) ? show(run) : undefined,
  );
}

export interface TaskFilter {
  /** A team's board has its members' tasks and those that its lead was given. */
  team?: string;
  statuses?: TaskStatus[];
  id?: string;
}

/** A page counts runs, the latest first, and passes over those with no task to show. */
export async function pageOfTasks(
  bus: Bus,
  human: Principal,
  { team, statuses, id }: TaskFilter,
  page: Page,
) {
  const teamId = await idOfTeam(bus, team);
  const wanted = ({ state, boards }: Facet) =>
    (!statuses || statuses.includes(state as TaskStatus)) && (!teamId || Boolean(boards?.includes(teamId)));
  const sources = id
    ? lookUp(bus, markLookup(markOfTask(id)))
    : indexesOn(bus, 'tasks', await shelvesOf(bus, human, teamId), wanted);
  sources.push(...(await notYetIndexed(bus, RUN_INDEX)));
  const { items, next_cursor } = await pageOfVisibleRuns(bus, human, sources, page, async (run) => {
    const [all, snapshot] = await Promise.all([
      listedTasks(bus.read, run.id),
      teamId ? bus.read.get(snapshots(run.id)) : undefined,
    ]);
    const shown = inOrder(all).filter(
      (task) => (!id || task.id === id) && wanted({ state: task.status, boards: boardsOf(snapshot, task) }),
    );
    return shown.length > 0
      ? shown.map((task): Task & { run_id: string } => ({ ...task, run_id: run.id }))
      : undefined;
  });
  return { items: items.flat(), next_cursor };
}

/** The latest run of each of someone's conversations, or with `all` of each one that they may see. */
export async function pageOfConversations(
  bus: Bus,
  human: Principal,
  filter: Wanted & Period & { all?: boolean; team?: string; id?: string },
  page: Page,
) {
  const { all, team, id } = filter;
  const teamId = await idOfTeam(bus, team);
  const search = new Search(bus, human, filter);
  const shelves = all ? await shelvesOf(bus, human, teamId) : [ownShelf(human)];
  const sources = id
    ? [within(few((await runsIn(bus, id, 1)).map(runIndexMember)), filter)]
    : [
        ...indexesOn(bus, 'conversations', shelves, ({ run }) => !teamId || run?.team_id === teamId).map(
          (each, partition) => search.conversationsIn(within(each, filter), partition),
        ),
        ...(await notYetIndexed(bus, RUN_INDEX)).map((each) => within(each, filter)),
      ];
  const fits = async (run: Run) =>
    Boolean(all || ownsRun(human, run)) &&
    (!teamId || teamIdOfRun(run).toLowerCase() === teamId) &&
    (await bus.read.get(latestRuns(run.conversation_key))) === run.id;
  // Before paging, or a cursor would tell that a run which is closed to the reader has the words.
  const found = search.isEmpty
    ? sources
    : [
        onlyVisible(
          bus,
          human,
          merged(sources),
          async (run) => (await fits(run)) && search.matchesConversation(run),
        ),
      ];
  return pageOfVisibleRuns(bus, human, found, page, async (run) => ((await fits(run)) ? run : undefined));
}

/** The approvals that someone may see, the latest first. `keeps` narrows them further. */
export async function pageOfApprovals(
  bus: Bus,
  human: Principal,
  status: ApprovalStatus | undefined,
  page: Page,
  keeps: (approval: Approval) => boolean = () => true,
) {
  const shelves = await approvalShelvesOf(bus, human);
  const indexes = indexesOn(bus, 'approvals', shelves, ({ state }) => !status || state === status);
  const older = await notYetIndexed(bus, status === 'pending' ? PENDING_APPROVAL_INDEX : APPROVAL_INDEX);
  return pageOfMembers([...indexes, ...older], page, async (member) => {
    const id = idInMember(member);
    const approval = await bus.read.get(approvals(runOfApproval(id) ?? '', id));
    if (!approval) await drop(indexes, member);
    const fits = approval && (!status || approval.status === status) && keeps(approval);
    return fits && (await maySeeApproval(bus, human, approval)) ? approval : undefined;
  });
}
