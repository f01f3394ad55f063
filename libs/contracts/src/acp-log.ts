import type { EventOf, EventType, RunEvent } from './events';

/** The `model` of an outside agent's steps. No model is called for them: its calls are the `proxy.*` events. */
export const ACP_MODEL = 'acp';
/** The call that records what an outside agent has changed in its files. */
export const SAVE_CHANGES_TOOL = 'save_changes';

const PAID_REPLIES = ['model.replied', 'compaction.replied', 'proxy.replied'] as const satisfies EventType[];
export type PaidReply = EventOf<(typeof PAID_REPLIES)[number]>;

type Logged = { type: EventType; data: object };

export const isAcpStep = ({ type, data }: Logged): boolean =>
  type.startsWith('model.') && 'model' in data && data.model === ACP_MODEL;

/** A model's reply with its usage and its cost, whoever asked for it. */
export const isPaidReply = <E extends Logged>(event: E): event is Extract<E, { type: PaidReply['type'] }> =>
  PAID_REPLIES.some((type) => type === event.type) && !isAcpStep(event);

/** The actor whose message is over at this event. A model call is no break, since pieces are logged a little late. */
export const messageEndedBy = ({ type, data }: RunEvent): string | undefined =>
  'actor' in data && type !== 'acp.message' && !type.startsWith('proxy.') && type !== 'model.called'
    ? data.actor
    : undefined;

/**
 * The log with each of an outside agent's messages as one event, in the place of its first piece. One that is the
 * agent's answer is left out, since the step that follows holds it.
 */
export function withWholeMessages(events: RunEvent[]): RunEvent[] {
  const log: RunEvent[] = [];
  const open = new Map<string | undefined, EventOf<'acp.message'>>();
  const answers = new Set<RunEvent>();
  for (const event of events) {
    if (event.type === 'acp.message') {
      const begun = open.get(event.data.actor);
      if (begun) begun.data.text += event.data.text;
      else {
        const copy = { ...event, data: { ...event.data } };
        open.set(event.data.actor, copy);
        log.push(copy);
      }
      continue;
    }
    const actor = messageEndedBy(event);
    const ended = open.get(actor);
    const answer = event.type === 'model.replied' && event.data.calls.length === 0 ? event.data.text : '';
    if (ended && answer.includes(ended.data.text.trim())) answers.add(ended);
    open.delete(actor);
    log.push(event);
  }
  return log.filter(
    (event) => !answers.has(event) && (event.type !== 'acp.message' || event.data.text.trim()),
  );
}
