import { Problem, type Message } from '@convoke/contracts';
import { describeUnfinished, summaries, tasks, transcripts, type Summary } from '@convoke/state';
import {
  clipToFit,
  cutPoint,
  inWireOrder,
  joinUserMessages,
  summarize,
  summaryMessages,
  tokensIn,
} from './history';
import type { Turn } from '../turn';

const assemble = (summary: Summary | undefined, transcript: Message[]) => [
  ...(summary ? summaryMessages(summary) : []),
  ...inWireOrder(transcript),
];

/** The messages for the next request, compacted first if they would not fit in `roomTokens`. */
export async function contextFor(turn: Turn, roomTokens: number, windowTokens: number): Promise<Message[]> {
  const { read } = turn.services.bus;
  const { id, thread, history_from: from, model } = turn.actor;
  const [transcript, summary] = await Promise.all([
    read.items(transcripts(turn.run.id, thread), from),
    from > 0 ? read.get(summaries(turn.run.id, thread)) : undefined,
  ]);
  let messages = assemble(summary, transcript);
  // After the provider has said "too long", the estimate was wrong, and the next request must be smaller.
  const room = model.overflows > 0 ? Math.min(roomTokens, tokensIn(messages) * 0.7) : roomTokens;
  if (tokensIn(messages) <= room) return joinUserMessages(messages);

  const cut = cutPoint(transcript, room);
  if (cut > 0) {
    const openTasks = describeUnfinished(await read.all(tasks, turn.run.id), id);
    const next = summarize(summary, transcript.slice(0, cut), openTasks, room);
    await turn.commit(({ change, actor }) => {
      actor.history_from = from + cut;
      change.put(summaries(turn.run.id, thread), next);
      change.emit('history.compacted', { ...turn.who, dropped: cut });
    });
    messages = assemble(next, transcript.slice(cut));
  }
  const fitted = joinUserMessages(clipToFit(messages, room));
  if (tokensIn(fitted) > windowTokens) {
    throw new Problem(
      'too_large',
      `The task, about ${tokensIn(fitted)} tokens, does not fit the model's context of ${windowTokens}. Put long input in a file, or raise the provider's context_window.`,
    );
  }
  return fitted;
}
