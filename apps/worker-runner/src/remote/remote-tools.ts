import { setTimeout as sleep } from 'node:timers/promises';
import { SendMessageRequest } from '@a2a-js/sdk';
import { AWAIT_REMOTE, defineTool, SEND_REMOTE, type Tool, type ToolContext } from '@convoke/agent';
import { durationMs, messageOf, Problem, TroubledCall, type Agent } from '@convoke/contracts';
import { halts } from '@convoke/domain/actors';
import { conclusions } from '@convoke/domain/runs';
import type { Secrets } from '@convoke/platform';
import { z } from 'zod';
import { connect } from './client';
import { isWorking, resultOf } from './results';
import type { Setback } from './troubles';

const FIRST_LOOK_MS = 100;
const MAX_LOOK_MS = 5000;
const MAX_FAILED_LOOKS = 10;
const CANCEL_MS = 3000;

/** Sending and waiting are two calls, so that after a crash the task is waited for again and never sent again. */
export function remoteTools(remote: NonNullable<Agent['a2a']>, secrets: Secrets): Tool[] {
  const inTime = ({ signal }: ToolContext) =>
    AbortSignal.any([signal, AbortSignal.timeout(durationMs(remote.timeout))]);
  const silent = (error: unknown) =>
    new Problem('invalid', `the remote agent did not answer: ${messageOf((error as Error).cause ?? error)}`);

  const troubled = ({ callId }: ToolContext, { kind, reason, retryAfterMs }: Setback) =>
    new TroubledCall(callId, { kind, subject: 'its remote agent', reason, retryAfterMs });

  const send = defineTool({
    name: SEND_REMOTE,
    description: 'Send a message to the remote agent.',
    schema: z.object({ text: z.string(), task_id: z.string().optional(), context_id: z.string().optional() }),
    effect: 'write',
    repeatable: false,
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

  async function settled(id: string, signal: AbortSignal, context: ToolContext) {
    const last: { setback?: Setback } = {};
    let client: Awaited<ReturnType<typeof connect>> | undefined;
    for (let delayMs = FIRST_LOOK_MS, failures = 0; ; delayMs = Math.min(1.5 * delayMs, MAX_LOOK_MS)) {
      await sleep(delayMs, undefined, { signal });
      try {
        client ??= await connect(remote, secrets, signal, (heard) => (last.setback = heard));
        const task = await client.getTask({ id, tenant: '' });
        // Only a result shows that a wait for trouble is over.
        if (!isWorking(task) || context.actor.trouble) return task;
        failures = 0;
      } catch (error) {
        if (last.setback && !signal.aborted) throw troubled(context, last.setback);
        if (++failures === MAX_FAILED_LOOKS) throw error;
      }
    }
  }

  const wait = defineTool({
    name: AWAIT_REMOTE,
    description: "Wait for the remote agent's task.",
    schema: z.object({ task_id: z.string() }),
    effect: 'read',
    repeatable: true,
    async run({ task_id: id }, context) {
      const signal = inTime(context);
      const task = await settled(id, signal, context).catch(async (error: unknown) => {
        if (error instanceof TroubledCall) throw error;
        // A runner that merely stops leaves the task to its successor.
        if (!context.signal.aborted || (await isOver(context)))
          await connect(remote, secrets, AbortSignal.timeout(CANCEL_MS))
            .then((client) => client.cancelTask({ id, tenant: '', metadata: undefined }))
            .catch(() => {});
        throw signal.aborted
          ? new Problem('invalid', `the remote agent did not finish in ${remote.timeout} (a2a.timeout).`)
          : silent(error);
      });
      return resultOf(task, context);
    },
  });
  return [send, wait];
}

const isOver = async ({ bus: { read }, run, actor }: ToolContext) =>
  Boolean((await read.get(conclusions(run.id))) ?? (await read.get(halts(run.id, actor.id))));
