import { setTimeout as sleep } from 'node:timers/promises';
import {
  GatewayCloseCodes,
  GatewayDispatchEvents,
  type API,
  type GatewayDispatchPayload,
  type GatewayIntentBits,
} from '@discordjs/core';
import {
  DefaultWebSocketManagerOptions,
  WebSocketShardDestroyRecovery,
  WebSocketShardEvents,
  type SessionInfo,
  type WebSocketShardDestroyOptions,
} from '@discordjs/ws';
import type { InboundSink } from '../../core/platform/platform';
import { SocketReceiver } from '../../core/platform/socket-receiver';
import { inboundOf } from './events';
import { SingleUseShard } from './shard';
import { parentFinder } from './threads';

/** Discord resets the token of a bot that starts more sessions in a day than it may. */
const SPARE_STARTS = 10;
/** A press must be answered within 3 s. */
const ANSWER_BY_MS = 2000;
/** Shorter than the wait for the whole connection, so that a silent server is noticed as such. */
const GREETING_MS = 15_000;
const SESSION_IS_OVER = [
  GatewayCloseCodes.NotAuthenticated,
  GatewayCloseCodes.InvalidSeq,
  GatewayCloseCodes.SessionTimedOut,
];
const NO_CONTENT_INTENT =
  "With require_mention off, the bot needs the Message Content intent. Turn it on in Discord's developer portal.";

const endsSession = ({ code, reason }: WebSocketShardDestroyOptions) =>
  reason === 'Invalid session' || SESSION_IS_OVER.includes(code as GatewayCloseCodes);

/**
 * Holds one connection to Discord's gateway. Discord takes no acknowledgement, but replays what came after a
 * sequence number. So the position is the session, with the number of the last event that was stored.
 */
export async function receive(
  { api, token, intents }: { api: API; token: string; intents: GatewayIntentBits },
  sink: InboundSink,
  signal: AbortSignal,
): Promise<void> {
  const { id: bot } = await api.users.getCurrent({ signal });
  const gatewayInformation = await api.gateway.getBot({ signal });
  let session = JSON.parse((await sink.position()) ?? 'null') as SessionInfo | null;
  if (!session && gatewayInformation.session_start_limit.remaining <= SPARE_STARTS)
    throw new Error("The bot has nearly used up today's new connections to Discord, and waits for more.");
  if (signal.aborted) return;

  const receiver = new SocketReceiver(sink, signal);
  const parentOf = parentFinder(api);
  let wasGreeted = false;

  async function keep(position: SessionInfo | null): Promise<void> {
    await sink.savePosition(JSON.stringify(position));
    session = position;
  }

  function lost(why: WebSocketShardDestroyOptions): void {
    if (endsSession(why)) receiver.inOrder(() => keep(null));
    // The session's own server may be gone for good, and the common one can resume it too.
    else if (!wasGreeted)
      receiver.inOrder(() => keep(session && { ...session, resumeURL: gatewayInformation.url }));
    const isRoutine = wasGreeted && why.recover === WebSocketShardDestroyRecovery.Resume;
    receiver.end(
      isRoutine ? undefined : new Error(`The connection to Discord ended: ${why.reason ?? why.code}`),
    );
  }

  function dispatched(event: GatewayDispatchPayload): void {
    const stored = new Promise<void>((resolve) =>
      receiver.inOrder(async () => {
        const inbound = inboundOf(event, bot);
        if (inbound && !inbound.direct) inbound.parent = await parentOf(inbound.place.chat);
        if (inbound) await sink.take(inbound);
        resolve();
        if (session && event.s >= session.sequence) await keep({ ...session, sequence: event.s });
      }),
    );
    if (event.t !== GatewayDispatchEvents.InteractionCreate) return;
    // The answer only ends the button's spinner, and a press that is not stored is replayed all the same.
    Promise.race([stored, sleep(ANSWER_BY_MS, undefined, { signal: receiver.signal })])
      .then(() => api.interactions.deferMessageUpdate(event.d.id, event.d.token))
      .catch(() => {});
  }

  const shard = new SingleUseShard(
    {
      options: {
        ...DefaultWebSocketManagerOptions,
        handshakeTimeout: GREETING_MS,
        helloTimeout: GREETING_MS,
        token,
        intents,
        gatewayInformation,
        shardCount: 1,
      },
      retrieveSessionInfo: () => session,
      // Only a new session is taken from the client, whose sequence counts what is not yet stored.
      updateSessionInfo(_, given) {
        if (given && given.sessionId !== session?.sessionId) session = given;
      },
      waitForIdentify: () => Promise.resolve(),
    },
    lost,
  );
  shard.on(WebSocketShardEvents.Hello, () => void (wasGreeted = true));
  shard.on(WebSocketShardEvents.Ready, () => receiver.connected());
  shard.on(WebSocketShardEvents.Resumed, () => receiver.connected());
  shard.on(WebSocketShardEvents.Dispatch, dispatched);
  shard.on(WebSocketShardEvents.Error, (error) => receiver.end(error));
  shard.on(WebSocketShardEvents.Closed, (code: GatewayCloseCodes) => {
    if (code === GatewayCloseCodes.DisallowedIntents) receiver.end(new Error(NO_CONTENT_INTENT));
  });
  shard.connect().catch((error: Error) => receiver.end(error));
  try {
    await receiver.finished();
  } finally {
    await shard.leave();
  }
}
