import { SendMessageRequest } from '@a2a-js/sdk';
import { AWAIT_REMOTE, defineTool, SEND_REMOTE, type Tool, type ToolContext } from '@convoke/agent';
import { durationMs, messageOf, Problem, TroubledCall, type Agent } from '@convoke/contracts';
import type { Secrets } from '@convoke/platform';
import pRetry from 'p-retry';
import { connect } from './client';
import { isWorking, resultOf } from './results';
import type { Setback } from './troubles';

/** The rest between two looks at a remote task grows with its age. */
const MIN_REST_MS = 100;
const MAX_REST_MS = 5000;
const LOOK_MS = 30_000;
const LOOK_RETRIES = 5;
const CANCEL_MS = 3000;

export function remoteTools(remote: NonNullable<Agent['a2a']>, secrets: Secrets): Tool[] {
  const inTime = ({ signal }: ToolContext) =>
    AbortSignal.any([signal, AbortSignal.timeout(durationMs(remote.timeout))]);
  const silent = (error: unknown) =>
    new Problem('invalid', `the remote agent did not answer: ${messageOf((error as Error).cause ?? error)}`);

  const troubled = (
    { callId, agent }: ToolContext,
    { kind, reason, retryAfterMs }: Omit<Setback, 'untaken'>,
  ) =>
    new TroubledCall(callId, {
      kind,
      subject: 'its remote agent',
      source: { kind: 'remote_agent', name: agent.name },
      reason,
      retryAfterMs,
    });

  const send = defineTool({
    ...SEND_REMOTE,
    async run({ text, task_id: taskId, context_id: contextId }, context) {
      const messageId = `${context.run.id}-${context.actor.id}-${context.callId}`;
      const request = SendMessageRequest.fromJSON({
        message: { messageId, taskId, contextId, role: 'ROLE_USER', parts: [{ text }] },
        configuration: { returnImmediately: true },
      });
      let setback: Setback | undefined;
      let sent = false;
      const reply = await connect(remote, secrets, inTime(context), (heard) => (setback = heard))
        .then((client) => ((sent = true), client.sendMessage(request)))
        .catch((error: unknown) => {
          // A message that may have arrived is not sent again.
          throw setback && (!sent || setback.untaken) ? troubled(context, setback) : silent(error);
        });
      return resultOf(reply, context);
    },
  });

  async function look(id: string, context: ToolContext) {
    const signal = AbortSignal.any([context.signal, AbortSignal.timeout(LOOK_MS)]);
    const last: { setback?: Setback } = {};
    const ask = async () =>
      (await connect(remote, secrets, signal, (heard) => (last.setback = heard))).getTask({
        id,
        tenant: '',
        historyLength: 1,
      });
    const retrying = {
      retries: LOOK_RETRIES,
      minTimeout: MIN_REST_MS,
      signal,
      shouldRetry: () => !last.setback,
    };
    return pRetry(ask, retrying).catch(async (error: unknown) => {
      // A runner that merely stops leaves the task to its successor.
      if (context.signal.aborted) throw error;
      if (signal.aborted) throw troubled(context, { kind: 'outage', reason: 'It does not answer.' });
      if (last.setback) throw troubled(context, last.setback);
      await cancel(id);
      throw silent(error);
    });
  }

  const cancel = (id: string) =>
    connect(remote, secrets, AbortSignal.timeout(CANCEL_MS))
      .then(async (client) => void (await client.cancelTask({ id, tenant: '', metadata: undefined })))
      .catch(() => {});

  const wait = defineTool({
    ...AWAIT_REMOTE,
    async run({ task_id: id }, context) {
      const task = await look(id, context);
      if (!isWorking(task)) return resultOf(task, context);
      const leftMs = durationMs(remote.timeout) - context.waitedMs;
      const restMs = Math.min(Math.max(context.waitedMs / 2, MIN_REST_MS), MAX_REST_MS, leftMs);
      if (leftMs > 0) return { output: '', lookAgainMs: restMs };
      await cancel(id);
      throw new Problem('invalid', `the remote agent did not finish in ${remote.timeout} (a2a.timeout).`);
    },
    abandon: ({ task_id }) => cancel(task_id),
  });
  return [send, wait];
}
