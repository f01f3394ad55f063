import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { ModelCallRequest } from '@convoke/agent';
import { readWireRequest, refuseCall, type ModelSpec } from '@convoke/models';
import { createDoor } from '@convoke/sandbox';
import type { RequestQueue } from './request-queue';

/** Each holds its prompt in memory. */
const MAX_OPEN_CALLS = 16;

/**
 * The door to one agent's model. It is on the loopback of that agent's sandbox alone, and ends with it. It only queues a
 * call: the agent's driver pays for it and makes it.
 */
export function modelProxy(token: string, spec: ModelSpec, queue: RequestQueue): (socket: Socket) => void {
  let open = 0;

  async function take(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { authorization, 'x-api-key': key } = incoming.headers;
    if (authorization !== `Bearer ${token}` && key !== token)
      return refuseCall(
        response,
        undefined,
        401,
        "This is not the task's token. It is in OPENAI_API_KEY and ANTHROPIC_API_KEY.",
      );
    if (open === MAX_OPEN_CALLS)
      return refuseCall(response, undefined, 429, `An agent may have ${MAX_OPEN_CALLS} model calls open.`);
    open++;
    response.once('close', () => open--);
    const wire = await readWireRequest(incoming, response, spec);
    if (!wire || response.destroyed) return;
    const request: ModelCallRequest = { type: 'model', wire, response };
    response.once('close', () => queue.remove(request));
    queue.add(request, () =>
      refuseCall(response, wire.api, 403, 'The model is called only while a prompt is open.'),
    );
  }

  // An idle connection must outlast a freeze, or the agent's next call would meet a closed one.
  const server = createDoor(
    (incoming, response) => {
      take(incoming, response).catch(() => response.destroy());
    },
    { keepAliveTimeout: 0 },
  );
  return (socket) => void server.emit('connection', socket);
}
