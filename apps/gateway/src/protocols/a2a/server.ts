import { A2A_VERSION_HEADER } from '@a2a-js/sdk';
import {
  A2AError,
  RequestMalformedError,
  toJsonRpcError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { JsonRpcTransportHandler, ServerCallContext, validateVersion } from '@a2a-js/sdk/server';
import { Problem } from '@convoke/contracts';
import type { Request, Response } from 'express';
import { EventStream } from '../../api/http/event-stream';
import { TeamAgent, type Call } from './team-agent';

/** The error as A2A names it. What it has no name for, such as overload, is thrown on, to become an HTTP status. */
function translated(error: unknown): A2AError {
  if (error instanceof A2AError) return error;
  if (!(error instanceof Problem)) throw error;
  if (error.kind === 'invalid' || error.kind === 'too_large') return new RequestMalformedError(error.message);
  if (error.kind === 'conflict') return new UnsupportedOperationError(error.message);
  throw error;
}

/** Answers one JSON-RPC request. */
export async function serveA2a(call: Call, request: Request, response: Response): Promise<void> {
  const agent = new TeamAgent(call);
  const body = (request.body ?? {}) as Record<string, unknown>;
  const context = new ServerCallContext({ requestedVersion: request.get(A2A_VERSION_HEADER) });
  let stream: EventStream | undefined;
  try {
    validateVersion(context.requestedVersion, await agent.getAgentCard(), 'JSONRPC');
    const reply = await new JsonRpcTransportHandler(agent).handle(body, context);
    if (agent.failure) throw agent.failure;
    if (!(Symbol.asyncIterator in reply)) return void response.json(reply);
    // The stream opens with its first event, so that a refusal can still be a plain reply.
    for await (const data of reply) await (stream ??= new EventStream(response)).send({ data });
  } catch (error) {
    const refusal = { jsonrpc: '2.0', id: body.id ?? null, error: toJsonRpcError(translated(error)) };
    if (!stream) return void response.json(refusal);
    await stream.send({ data: refusal });
  }
  response.end();
}
