import { clipMiddle, type Message } from '@convoke/contracts';
import { outputCuts, summaries, type Summary } from '@convoke/domain/actors';
import { describeUnfinished, tasks } from '@convoke/domain/board';
import { payAndCall, type PaidCall } from '../drivers/model/model-call';
import type { Outcome, Step, Turn } from '../loop/turn';
import { cutPoint, summarize, tokensIn } from './history';
import { loadHistory, messagesOf, type History } from './messages';
import { maxNotesChars, summaryRequest } from './summary-request';

/** Each compaction costs the cached prefix, so dropping output is enough only if it leaves room to grow into. */
const ENOUGH_SHARE = 0.7;
/** Steps that take less of the room than this are not worth a call. */
const WORTH_A_CALL_SHARE = 0.15;

/** The step that waits for room: its model, and its request without messages. */
type Waiting = Pick<PaidCall, 'spec' | 'request' | 'first'>;

/** With `keep`, the history is not stored yet: that is for the commit of the step's reply. */
export type Compacted = History & { keep?: (step: Step) => Promise<unknown> };

/**
 * Makes a history fit `room`: by dropping old tool output if that is enough, and else by putting a summary in place of
 * the old steps. Returns an outcome if the actor must stop or wait first.
 */
export async function compact(
  turn: Turn,
  history: History,
  room: number,
  waiting: Waiting,
): Promise<Compacted | Outcome> {
  if (tokensIn(messagesOf(history)) <= room) return history;
  const cut = cutPoint(history.recent, room);
  if (cut === 0) return history;

  const { thread, history_from: from } = turn.actor;
  const lighter = { ...history, outputCut: cut };
  if (cut > history.outputCut && tokensIn(messagesOf(lighter)) <= room * ENOUGH_SHARE) {
    const stopped = await turn.begin(({ change }) => {
      change.put(outputCuts(change.space, thread), from + cut);
      change.emit('history.compacted', { ...turn.who, dropped: 0, how: 'outputs' });
    });
    return stopped ?? lighter;
  }
  const outcome = await replaceSteps(turn, history, cut, room, waiting);
  const goesOn = !turn.lease.signal.aborted && !turn.lease.stopping.aborted;
  if (typeof outcome !== 'string') return goesOn ? outcome : 'go on';
  return goesOn && turn.actor.history_from > from ? loadHistory(turn) : outcome;
}

const isLoose = (message: Message) => message.role !== 'user' || !message.pinned;

async function replaceSteps(
  turn: Turn,
  { summary: earlier, recent, outputCut }: History,
  cut: number,
  room: number,
  { spec, request, first }: Waiting,
): Promise<Compacted | Outcome> {
  const { bus, secrets } = turn.services;
  const dropped = recent.slice(0, cut);
  const openTasks = describeUnfinished(await bus.read.all(tasks, turn.run.id), turn.actor.id);
  const digest: Summary = { ...summarize(earlier, dropped, openTasks, room), todos: turn.actor.todos };

  const store = async ({ change, actor }: Step, notes = ''): Promise<Outcome> => {
    // The thread may be a later actor's by now.
    if ((await turn.standing(change)) === 'over') return 'go on';
    actor.history_from += cut;
    change.put(summaries(change.space, actor.thread), notes ? { ...digest, notes, digest: [] } : digest);
    change.emit('history.compacted', { ...turn.who, dropped: cut, how: notes ? 'summary' : 'digest' });
    return 'go on';
  };
  if (spec.scripted || tokensIn(dropped.filter(isLoose)) < room * WORTH_A_CALL_SHARE)
    return turn.begin((step) => store(step));

  const about = { ...turn.who, model: spec.ref };
  const heard = { trouble: false };
  const outcome = await payAndCall(turn, {
    spec,
    first,
    request: { ...request, ...summaryRequest(earlier, dropped, room) },
    begun({ change, actor }) {
      if (actor.reservation) actor.reservation.compaction = true;
      change.emit('compaction.called', about);
    },
    async failed(step, { reason, trouble }, chargedTokens) {
      step.change.emit('compaction.failed', { ...about, reason, charged_tokens: chargedTokens });
      heard.trouble = trouble !== undefined;
      return heard.trouble ? 'go on' : store(step);
    },
    replied(step, { message, usage, finish }, { usd }) {
      // Notes that were cut off lack their last part, which is what is left to do.
      const whole = finish === 'stop' && message.calls.length === 0;
      const text = whole ? clipMiddle(secrets.redact(message.text.trim()), maxNotesChars(room)) : '';
      step.change.emit('compaction.replied', { ...about, text, usage, cost_usd: usd });
      step.actor.faults = 0;
      return store(step, text);
    },
  });
  if (!heard.trouble) return outcome;
  // The step is tried on the digest, which stays only if it is answered. If it waits, the summary is asked for again.
  return { summary: digest, recent: recent.slice(cut), outputCut: Math.max(0, outputCut - cut), keep: store };
}
