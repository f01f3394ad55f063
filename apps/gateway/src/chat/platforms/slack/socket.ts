import { SocketModeClient } from '@slack/socket-mode';
import type { InboundSink } from '../../core/platform/platform';
import { SocketReceiver } from '../../core/platform/socket-receiver';
import { clientOptions, SILENT } from './client';
import { inboundOf } from './events';

interface Envelope {
  body: unknown;
  ack: () => Promise<void>;
}

/** Holds one Socket Mode connection. Slack ends each after a few hours, and the caller opens the next. */
export async function receive(
  { baseUrl, appToken, bot }: { baseUrl: string; appToken: string; bot: string },
  sink: InboundSink,
  signal: AbortSignal,
): Promise<void> {
  const socket = new SocketModeClient({
    appToken,
    logger: SILENT,
    autoReconnectEnabled: false,
    clientOptions: {
      ...clientOptions(baseUrl),
      fetch: (url, init) => fetch(url, { ...init, signal: receiver.signal }),
    },
  });
  const receiver = new SocketReceiver(sink, signal);
  let wasReady = false;
  socket.on('connected', () => {
    wasReady = true;
    receiver.connected();
  });
  socket.on('disconnected', () =>
    receiver.end(wasReady ? undefined : new Error('Slack closed the connection before it was ready.')),
  );
  socket.on('slack_event', ({ body, ack }: Envelope) =>
    receiver.inOrder(async () => {
      const inbound = inboundOf(body, bot);
      if (inbound) await sink.take(inbound);
      // If the socket has gone, Slack sends it again, and that starts nothing.
      await ack().catch(() => {});
    }),
  );
  socket.start().catch((error: Error) => receiver.end(error));
  try {
    await receiver.finished();
  } finally {
    await socket.disconnect();
  }
}
