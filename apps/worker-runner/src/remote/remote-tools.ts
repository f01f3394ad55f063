import { setTimeout as sleep } from 'node:timers/promises';
import { SendMessageRequest } from '@a2a-js/sdk';
import { AWAIT_REMOTE, defineTool, SEND_REMOTE, type Tool, type ToolContext } from '@convoke/agent';
import { durationMs, messageOf, Problem, type Agent } from '@convoke/contracts';
import type { Secrets } from '@convoke/platform';
import { conclusions, halts } from '@convoke/state';
import { z } from 'zod';
import { connect } from './client';
import { isWorking, resultOf } from './results';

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
      const reply = await connect(remote, secrets, inTime(context))
        .then((client) => client.sendMessage(request))
        .catch((error: unknown) => Promise.reject(silent(error)));
      return resultOf(reply, context);
    },
  });

  async function settled(id: string, signal: AbortSignal) {
    let client: Awaited<ReturnType<typeof connect>> | undefined;
    for (let delayMs = FIRST_LOOK_MS, failures = 0; ; delayMs = Math.min(1.5 * delayMs, MAX_LOOK_MS)) {
      await sleep(delayMs, undefined, { signal });
      try {
        client ??= await connect(remote, secrets, signal);
        const task = await client.getTask({ id, tenant: '' });
        if (!isWorking(task)) return task;
        failures = 0;
      } catch (error) {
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
      const task = await settled(id, signal).catch(async (error: unknown) => {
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
