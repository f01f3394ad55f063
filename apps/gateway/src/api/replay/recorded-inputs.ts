import { isMoot, TOP_ACTOR, type RunEvent } from '@convoke/contracts';
import { SKILL_INSTALLER } from '@convoke/domain/definitions';
import type { RecordedInput } from '@convoke/domain/runs';

const OWN_ACTIONS = ['tool.started', 'tool.finished', 'board.asked', 'model.called'];

type Placed = { input: RecordedInput; at: number };

const callOf = ({ actor, call_id }: { actor: string; call_id: string }) => `${actor} ${call_id}`;

/** What came to a run from outside, in the order in which it took effect. With `forked`, the log is only a beginning. */
export function inputsIn(events: RunEvent[], forked: boolean): RecordedInput[] {
  const decisions = decisionsIn(events, forked);
  const humanActions = events.flatMap((event, at): Placed[] =>
    event.type === 'run.steered' ||
    event.type === 'task.retry_requested' ||
    event.type === 'task.cancel_requested'
      ? [{ input: event, at }]
      : [],
  );
  return [...modelCallsIn(events, forked), ...resultsIn(events), ...decisions, ...humanActions]
    .sort((a, b) => a.at - b.at)
    .map(({ input }) => input);
}

/** Of each step's tries, the last. */
function modelCallsIn(events: RunEvent[], forked: boolean): Placed[] {
  const tries = new Map<string, Placed[]>();
  /** Others see nothing of a reply until its agent acts on it, so that is its place. */
  const unacted = new Map<string, Placed>();
  const gaveUp = new Set<string>();
  events.forEach((event, at) => {
    const { type, data } = event;
    if (type === 'approval.requested') unacted.delete(data.request.actor);
    if (type === 'board.asked' && data.commands.some(({ command }) => command.type === 'fail'))
      gaveUp.add(data.actor);
    if (type === 'run.concluded' && data.status === 'failed') gaveUp.add(TOP_ACTOR);
    if (!('actor' in data)) return;
    const reply = unacted.get(data.actor);
    if (reply && OWN_ACTIONS.includes(type)) {
      reply.at = at - 0.5;
      unacted.delete(data.actor);
    }
    if (event.type !== 'model.called' && event.type !== 'model.replied' && event.type !== 'model.failed')
      return;
    const key = `${data.actor} ${event.data.step}`;
    const placed = { input: event, at };
    if (event.type === 'model.called') tries.set(key, [placed]);
    else if (event.type === 'model.failed' || !isMoot(event)) tries.get(key)?.push(placed);
    if (event.type === 'model.replied') unacted.set(data.actor, placed);
  });
  return [...tries.values()].flatMap(([called, ended]) => {
    const input = ended?.input;
    const counts = input?.type === 'model.failed' ? gaveUp.has(input.data.actor) : input !== undefined;
    if (called && ended && counts) return [called, ended];
    // A call that was under way when the work stopped kept its agent from reading its inbox.
    return called && !forked ? [called] : [];
  });
}

/** The board's own answers are no inputs: it gives them again. */
function resultsIn(events: RunEvent[]): Placed[] {
  const started = new Set<string>();
  return events.flatMap((event, at): Placed[] => {
    const { type, data } = event;
    if (type === 'tool.started') started.add(callOf(data));
    if (type === 'board.asked')
      for (const { call_id } of data.commands)
        started.delete(callOf({ actor: data.actor, call_id: call_id ?? '' }));
    return event.type === 'tool.finished' && started.delete(callOf(event.data)) && !isMoot(event)
      ? [{ input: event, at }]
      : [];
  });
}

/** An approval is good for one call, so a fork keeps none whose call it would make again for real. */
function decisionsIn(events: RunEvent[], forked: boolean): Placed[] {
  const finishedAt = new Map(
    events.flatMap((event, at) =>
      event.type === 'tool.finished' ? [[callOf(event.data), at] as const] : [],
    ),
  );
  return events.flatMap((event, at): Placed[] => {
    if (event.type !== 'approval.changed') return [];
    // A refusal that stopped the run is played as its end.
    const next = events[at + 1];
    if (next?.type === 'run.concluded' && next.data.status === 'rejected') return [];
    const { approval } = event.data;
    if (approval.status === 'pending' || approval.status === 'cancelled') return [];
    // A replay has no crash to repeat a call after, and installs nothing.
    if (approval.kind === 'repeat' || approval.actor === SKILL_INSTALLER) return [];
    if (forked && (finishedAt.get(callOf(approval)) ?? 0) < at) return [];
    return [{ input: event, at }];
  });
}
