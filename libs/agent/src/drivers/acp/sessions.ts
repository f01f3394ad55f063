import { Problem, type Message } from '@convoke/contracts';
import type { ModelSpec } from '@convoke/models';
import { requireAcpEnforceable } from '@convoke/teams';
import { needsPlan } from '../../loop/plans';
import type { Effect } from '../../loop/step';
import type { Turn } from '../../loop/turn';
import type { AgentProcess } from '../../tools/agent-process';
import { bridgedTools } from '../../tools/outside-agent';
import { firstPrompt } from './prompts';
import { Session } from './session';

const sessions = new WeakMap<AgentProcess, Session>();

/** The session of the actor's process, if that is still there and in this service. */
export function sessionOf({ actor, services }: Turn): Session | undefined {
  const process = actor.acp && services.toolbox.agents?.find(actor.acp.process);
  return process && !process.isClosed ? sessions.get(process) : undefined;
}

/** Starts a process, and tells it the whole transcript. Undefined if the work stops first. */
export async function startSession(
  turn: Turn,
  spec: ModelSpec,
  transcript: Message[],
  record: Parameters<Effect>[0],
): Promise<Session | undefined> {
  const { agents } = turn.services.toolbox;
  if (!agents) throw new Problem('invalid', 'An outside agent can only be a worker or a reviewer.');
  // A request or a lead can ask for a plan, and the Manager's teams are not checked with its own request.
  requireAcpEnforceable(turn.team, turn.agent, {
    needsPlan: needsPlan(turn),
    env: turn.services.settings.env,
  });
  const signal = AbortSignal.any([turn.lease.signal, turn.lease.stopping]);
  const options = { spec, tools: bridgedTools(turn, turn.tools), traceparent: turn.traceparent };
  const process = await agents
    .start({ ...turn.contextFor({ id: 'start' }), signal }, options)
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  if (!process) return undefined;
  const session = new Session(turn, process);
  try {
    const prompt = await firstPrompt(turn, transcript, spec.contextWindow);
    if (!prompt) return undefined;
    await record(
      ({ actor }) => void (actor.acp = { effects: [], model_calls: 0, ...actor.acp, process: process.id }),
    );
    session.told = transcript.length;
    process.prompt(prompt);
    sessions.set(process, session);
    return session;
  } finally {
    if (!sessions.has(process)) await process.close();
  }
}
