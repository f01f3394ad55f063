import { stampOf, type Bus } from '@convoke/bus';
import {
  hasRole,
  INBOX_GRACE_MS,
  isTrouble,
  oneLine,
  type Approval,
  type Inbox,
  type InboxItem,
  type Principal,
  type RunView,
} from '@convoke/contracts';
import { isApprover, maySeeRun } from '@convoke/domain/access';
import { ASKING, hasFailed, type InboxState } from '@convoke/domain/lists';
import { idInMember, runs, viewOfRun } from '@convoke/domain/runs';
import { pageOfMembers, type Members } from '../http/paging';
import { pageOfApprovals } from '../lists/pages';
import { indexesOn, shelvesOf } from '../lists/sources';
import { undismissed } from './dismissals';

const APPROVALS = { limit: 100 };
const REQUEST_CHARS = 100;
const RUNS = { limit: 50 };

async function approvalsFor(bus: Bus, human: Principal) {
  const now = new Date().toISOString();
  const isTheirs = (approval: Approval) =>
    isApprover(human, approval) &&
    !approval.decisions.some(({ by }) => by === human.name) &&
    (!approval.expires_at || approval.expires_at > now);
  const { items, next_cursor } = await pageOfApprovals(bus, human, 'pending', APPROVALS, isTheirs);
  const requestOf = async (id: string) => {
    const run = await bus.read.get(runs(id));
    return run && (await maySeeRun(bus, human, run)) ? oneLine(run.task, REQUEST_CHARS) : null;
  };
  const itemOf = async (approval: Approval): Promise<InboxItem> => ({
    id: approval.id,
    kind: approval.kind === 'question' ? 'question' : 'approval',
    since: approval.created_at,
    approval,
    request: await requestOf(approval.run_id),
  });
  return { items: await Promise.all(items.reverse().map(itemOf)), next_cursor };
}

async function waitingItem(bus: Bus, run: RunView): Promise<InboxItem | undefined> {
  // Nothing writes a paused run's record, so its stamp tells this pause from the next.
  if (run.status === 'paused')
    return {
      id: `${run.id} ${stampOf(await bus.read.stored(runs(run.id)))}`,
      kind: 'waiting',
      since: null,
      run,
    };
  const { since } =
    run.waiting_on
      .filter(isTrouble)
      .find(
        ({ kind, since = '' }) =>
          kind === 'key' || kind === 'credit' || Date.parse(since) + INBOX_GRACE_MS <= Date.now(),
      ) ?? {};
  return since ? { id: `${run.id} ${since}`, kind: 'waiting', since, run } : undefined;
}

const failedItem = (run: RunView): InboxItem | undefined =>
  hasFailed(run) ? { id: `${run.id} ${run.ended_at}`, kind: 'failed', since: run.ended_at, run } : undefined;

const pageOfItems = (
  bus: Bus,
  human: Principal,
  sources: Members[],
  itemOf: (run: RunView) => InboxItem | undefined | Promise<InboxItem | undefined>,
) =>
  pageOfMembers(sources, RUNS, async (member) => {
    const run = await bus.read.get(runs(idInMember(member)));
    if (!run) await Promise.all(sources.flatMap((source) => source.drop?.(member) ?? []));
    const view = run && (await maySeeRun(bus, human, run)) ? await viewOfRun(bus, run.id) : undefined;
    return view && itemOf(view);
  });

/** All that someone can act on and that waits for a person: approvals, the oldest first, and then runs, the latest first. */
export async function inboxOf(bus: Bus, human: Principal): Promise<Inbox> {
  if (!hasRole(human, 'operator')) return { items: [], more: false };
  // In a group, a run can fail after the reader's last word.
  const shelves = (await shelvesOf(bus, human)).map(({ audience, shows }) => ({ audience, shows }));
  const indexes = (wanted: InboxState) => indexesOn(bus, 'inbox', shelves, ({ state }) => state === wanted);
  const failures = await undismissed(bus, human, indexes('failed'));
  // A wait for storage is not stored with its run, so while there is one, the running runs are looked through.
  const running = (await bus.outages.any())
    ? indexesOn(bus, 'runs', shelves, ({ state }) => state === 'running' || state === ASKING)
    : [];
  const pages = await Promise.all([
    approvalsFor(bus, human),
    pageOfItems(bus, human, [...indexes('waiting'), ...running], (run) => waitingItem(bus, run)),
    pageOfItems(bus, human, failures, failedItem),
  ]);
  return { items: pages.flatMap(({ items }) => items), more: pages.some(({ next_cursor }) => next_cursor) };
}
