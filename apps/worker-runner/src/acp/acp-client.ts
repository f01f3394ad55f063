import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  client,
  PROTOCOL_VERSION,
  type ClientConnection,
  type NewSessionRequest,
  type PermissionOptionKind,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
} from '@agentclientprotocol/sdk';
import type { PermissionRequest } from '@convoke/agent';
import { clip } from '@convoke/contracts';
import { openChannel, type ChannelOptions } from './channel';
import type { Reports } from './reports';
import type { RequestQueue } from './request-queue';
import { callsFor } from './tool-calls';

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
const LATE_INPUT_MS = 1000;
const LOOK_EVERY_MS = 2;

interface Parts extends ChannelOptions {
  queue: RequestQueue;
  reports: Reports;
  onChange: () => void;
}

/** Convoke's end of the Agent Client Protocol. It lends the agent no files and no terminal: the sandbox has both. */
export class AcpClient {
  readonly resetLimits: () => void;
  private readonly connection: ClientConnection;
  private sessionId = '';

  constructor(
    socket: Duplex,
    private readonly parts: Parts,
  ) {
    const { stream, resetLimits } = openChannel(socket, parts);
    this.resetLimits = resetLimits;
    this.connection = client({ name: 'convoke' })
      .onNotification('session/update', ({ params }) => {
        parts.reports.take(params.update);
        parts.onChange();
      })
      .onRequest('session/request_permission', ({ params, signal }) => this.askPermission(params, signal))
      .connect(stream);
  }

  async openSession(session: NewSessionRequest, mode: string | undefined): Promise<void> {
    const { agent } = this.connection;
    const { protocolVersion } = await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
      clientInfo: { name: 'convoke', version: '1' },
    });
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`It speaks version ${protocolVersion} of ACP, and Convoke speaks ${PROTOCOL_VERSION}.`);
    const { sessionId } = await agent.request('session/new', session);
    this.sessionId = sessionId;
    if (mode) await agent.request('session/set_mode', { sessionId, modeId: mode });
  }

  /** Resolves to the reason for which the agent stopped. */
  async prompt(text: string): Promise<string> {
    const { connection, sessionId } = this;
    const answer: unknown = await connection.agent.request('session/prompt', {
      sessionId,
      prompt: [{ type: 'text', text }],
    });
    const { stopReason } = Object(answer) as { stopReason?: unknown };
    if (typeof stopReason !== 'string') throw new Error('Its answer to a prompt has no stopReason.');
    return clip(stopReason, 50);
  }

  cancel(): void {
    this.connection.agent.notify('session/cancel', { sessionId: this.sessionId }).catch(() => {});
  }

  close(): void {
    this.connection.close();
  }

  private async askPermission({ toolCall, options }: RequestPermissionRequest, signal: AbortSignal) {
    const { queue, reports } = this.parts;
    const choose = (...kinds: PermissionOptionKind[]): RequestPermissionResponse => {
      const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
      return option ? { outcome: { outcome: 'selected', optionId: option.optionId } } : CANCELLED;
    };
    // With `allow_always` the agent stops asking, and its changes then count as unasked.
    const [allow, reject] = [choose('allow_once', 'allow_always'), choose('reject_once', 'reject_always')];
    // opencode names a command's folder only in an update, which its request can overtake.
    const deadline = Date.now() + LATE_INPUT_MS;
    while (reports.owesInput(toolCall.toolCallId) && Date.now() < deadline) await sleep(LOOK_EVERY_MS);
    if (signal.aborted) return CANCELLED;
    const call = reports.merge(toolCall);
    const calls = callsFor(call.report);
    if (calls.length === 0) return allow;
    call.isGated = true;
    return new Promise<RequestPermissionResponse>((resolve) => {
      const respond = (response: RequestPermissionResponse) => {
        queue.remove(request);
        if (response !== allow || allow === CANCELLED)
          reports.end(call, { failed: true, output: 'It was not allowed.' });
        resolve(response);
      };
      const request: PermissionRequest = {
        type: 'permission',
        calls,
        answer: (allowed) => respond(allowed ? allow : reject),
        outcome: () => call.outcome,
      };
      signal.addEventListener('abort', () => respond(CANCELLED));
      queue.add(request, () => respond(CANCELLED));
    });
  }
}
