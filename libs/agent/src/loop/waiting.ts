import { clip, KEEPS_TRYING, type Trouble, type TroubledCall, type TroubleKind } from '@convoke/contracts';
import { showTrouble, troubleNotices } from '@convoke/domain/actors';
import { runs } from '@convoke/domain/runs';
import { waitBeforeTry } from './back-off';
import { leave, park, parkUnread, standingOf, type Next, type Step } from './step';

const MAX_DESCRIPTION_CHARS = 1000;
/** Nobody is told of trouble that is over sooner, unless only a person can mend it. */
const WORTH_A_NOTICE_MS = 3000;
/** Agents that meet one trouble together, or meet it again and again, make one notice in this time. */
const NOTICE_EVERY_MS = 15 * 60_000;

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
  { kind, subject, source, reason, retryAfterMs }: Trouble,
  rest: (step: Step) => Next | Promise<Next> = park,
): Promise<Next> {
  const { turn, change, actor } = step;
  const trouble = (actor.trouble = {
    since: change.now,
    ...actor.trouble,
    tries: (actor.trouble?.tries ?? 0) + 1,
    run_stamp: await change.stamp(runs(turn.run.id)),
  });
  const standing = await standingOf(step);
  const outcome = await rest(step);
  if (standing !== 'running') return outcome;

  const waitedMs = change.now - trouble.since;
  const retryInMs = waitBeforeTry(trouble.tries, waitedMs, retryAfterMs);
  const description = clip(
    turn.services.secrets.redact(`${actor.agent} waits for ${AWAITED[kind](subject)}. ${reason}`),
    MAX_DESCRIPTION_CHARS,
  );
  const since = new Date(trouble.since).toISOString();
  const address = { id: actor.id, kind: actor.kind };
  const { agent, team } = actor;
  showTrouble(change, { actor: address, agent, team, kind, source, description, since }, retryInMs);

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
    text: `${description} ${KEEPS_TRYING}`,
  });
  return outcome;
}

/** The call had no effect, so it is made again, under the approval that it has. */
export async function waitToRepeat(step: Step, { callId, trouble }: TroubledCall): Promise<Next> {
  const call = step.actor.calls.find(({ id }) => id === callId);
  if (call) Object.assign(call, { state: 'cleared', polling: undefined });
  // A turn that cannot list its tools never reaches its inbox, so going on for that would be a busy loop.
  if (callId === null) return waitFor(step, trouble, parkUnread);
  return (await waitFor(step, trouble)) === 'go on' ? leave(step, 0) : 'parked';
}
