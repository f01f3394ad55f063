import { clip, type Trouble, type TroubledCall, type TroubleKind } from '@convoke/contracts';
import { hideTrouble, showTrouble, troubleNotices } from '@convoke/domain/actors';
import { runs } from '@convoke/domain/runs';
import { waitBeforeTry } from './back-off';
import type { Outcome, Step, Turn } from './turn';

const MAX_DESCRIPTION_CHARS = 1000;
/** Nobody is told of trouble that is over sooner, unless only a person can mend it. */
const WORTH_A_NOTICE_MS = 3000;
/** Agents that meet one trouble together, or meet it again and again, make one notice in this time. */
const NOTICE_EVERY_MS = 15 * 60_000;
/** An actor that records one of these has got past its trouble. */
const PROGRESS = ['model.replied', 'compaction.replied', 'tool.finished'];

const AWAITED: Record<TroubleKind, (subject: string) => string> = {
  outage: (subject) => `${subject} to answer`,
  rate_limit: (subject) => `the rate limit of ${subject}`,
  key: (subject) => `a key that ${subject} accepts`,
  credit: (subject) => `credit for ${subject}`,
  storage: (subject) => subject,
};

/** Parks the actor until its next try, and shows what it waits for. Whatever wakes it sooner has it try at once. */
export async function waitFor(
  step: Step,
  { kind, subject, reason, retryAfterMs }: Trouble,
): Promise<Outcome> {
  const { turn, change, actor } = step;
  const trouble = (actor.trouble = {
    since: change.now,
    ...actor.trouble,
    tries: (actor.trouble?.tries ?? 0) + 1,
    run_stamp: await change.stamp(runs(turn.run.id)),
  });
  const standing = await turn.standing(change);
  const outcome = await turn.park(step);
  if (standing !== 'running') return outcome;

  const waitedMs = change.now - trouble.since;
  const retryInMs = waitBeforeTry(trouble.tries, waitedMs, retryAfterMs);
  const description = clip(
    turn.services.secrets.redact(`${actor.agent} waits for ${AWAITED[kind](subject)}. ${reason}`),
    MAX_DESCRIPTION_CHARS,
  );
  const since = new Date(trouble.since).toISOString();
  const address = { id: actor.id, kind: actor.kind };
  showTrouble(change, { actor: address, agent: actor.agent, kind, description, since }, retryInMs);

  const topic = `${kind} ${subject}`;
  if (trouble.told?.includes(topic)) return outcome;
  const notices = await change.get(troubleNotices(turn.run.id));
  if (!notices) change.put(troubleNotices(turn.run.id), {});
  if (kind !== 'key' && kind !== 'credit' && waitedMs + retryInMs < WORTH_A_NOTICE_MS) return outcome;
  trouble.told = [...(trouble.told ?? []), topic];
  if (change.now - (notices?.[topic] ?? 0) < NOTICE_EVERY_MS) return outcome;
  change.put(troubleNotices(turn.run.id), { ...notices, [topic]: change.now });
  change.emit('run.notice', {
    task: actor.task,
    text: `${description} The run keeps trying, and goes on by itself.`,
  });
  return outcome;
}

/** For every commit of a turn: ends the actor's wait if the commit takes it further. */
export function endWaitOnProgress({ change, actor }: Step): void {
  if (!actor.trouble) return;
  if (!actor.gave_up && !change.writes.some((each) => each.write === 'emit' && PROGRESS.includes(each.type)))
    return;
  delete actor.trouble;
  hideTrouble(change, actor);
}

/** The call had no effect, so it is made again, under the approval that it has. */
export async function waitToRepeat(turn: Turn, { callId, trouble }: TroubledCall): Promise<void> {
  await turn.commit(async (step) => {
    const call = step.actor.calls.find(({ id }) => id === callId);
    if (call) call.state = 'cleared';
    if ((await waitFor(step, trouble)) === 'go on') turn.lease.release(step.change, 0);
  });
}
