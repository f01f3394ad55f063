import { durationMs } from '@convoke/contracts';
import { inboxes } from '@convoke/domain/actors';
import { runs } from '@convoke/domain/runs';
import type { Turn } from '../../loop/turn';
import type { AgentProcess, AgentRequest } from '../../tools/agent-process';
import type { Session, Unsaved } from './session';

const LOOK_EVERY_MS = 250;
/** For an agent that reports nothing of its changes. */
const COLLECT_EVERY_MS = 5000;
/** Only after this long is a model call kept waiting for that. */
const COLLECT_AT_LATEST_MS = 30_000;

/** What the loop is to do for the agent. After `decide`, it looks at the actor's record and its inbox again. */
export type Move =
  | AgentRequest
  | { type: 'save'; unsaved: Unsaved }
  | ({ type: 'reply' } & NonNullable<AgentProcess['reply']>)
  | { type: 'failure'; reason: string }
  | { type: 'decide' };

/** Lets the agent work until it needs the loop. Its files are always saved first. */
export async function nextMove(session: Session): Promise<Move> {
  const { turn, process } = session;
  const { timeout } = turn.team.sandbox;
  let lookedAtMs = Date.now();
  for (let isLeaving = false; ;) {
    if (session.unsaved) return { type: 'save', unsaved: session.unsaved };
    if (isLeaving || process.isClosed || turn.lease.signal.aborted) return { type: 'decide' };
    const [request] = process.requests;
    const { failure, reply } = process;
    // In the middle of a tool call, a file may be half written, and a cancel would cut the call off.
    const isAtRest = !process.isBusy || request !== undefined || failure !== undefined;
    const isDue = Date.now() - session.collectedAtMs > (request ? COLLECT_AT_LATEST_MS : COLLECT_EVERY_MS);

    if (isAtRest && (session.mayHaveChanges || isDue)) await session.collect();
    else if (failure) return { type: 'failure', reason: failure };
    else if (isAtRest && needsPrompt(session)) await promptAgain(session);
    else if (request) return request;
    else if (reply) return { type: 'reply', ...reply };
    else if (session.quietMs > durationMs(timeout))
      process.fail(
        `hung: it neither called its model nor asked for anything in ${timeout} (sandbox.timeout).`,
      );
    else {
      const startMs = Date.now();
      await process.changed(LOOK_EVERY_MS);
      session.quietMs += Date.now() - startMs;
      if (Date.now() - lookedAtMs < LOOK_EVERY_MS) continue;
      lookedAtMs = Date.now();
      isLeaving = await isWantedElsewhere(turn);
      if (isLeaving && !process.isBusy) await session.collect();
    }
  }
}

/** A refusal's reason can wait for the model's next call, and is not needed if the agent has its answer without one. */
function needsPrompt({ news, refusals, process: { requests, reply } }: Session): boolean {
  if (news.length > 0) return true;
  const wouldGuess = reply ? !reply.text || reply.stopReason !== 'end_turn' : requests[0]?.type === 'model';
  return refusals.length > 0 && wouldGuess;
}

/** ACP has no message within a prompt, so the open one is cancelled. An agent that does not heed that is replaced. */
async function promptAgain(session: Session): Promise<void> {
  const { process } = session;
  const isHeeded = await process.cancel();
  if (session.mayHaveChanges || !isHeeded) await session.collect();
  if (session.unsaved || process.failure) return;
  if (isHeeded) session.prompt();
  else await process.close();
}

async function isWantedElsewhere({ services: { bus }, run, actor, isStopping }: Turn): Promise<boolean> {
  if (isStopping) return true;
  const [items, now] = await Promise.all([
    bus.read.items(inboxes(run.id, actor.id)),
    bus.read.get(runs(run.id)),
  ]);
  return items.length > 0 || now?.status !== 'running';
}
