import { SocketModeClient } from '@slack/socket-mode';
import type { Inlet } from '../../core/platform';
import { Reception } from '../../core/reception';
import { clientOptions, SILENT } from './client';
import { inboundOf } from './events';

interface Envelope {
  body: unknown;
  ack: () => Promise<void>;
}

/** Holds one Socket Mode connection. Slack ends each after a few hours, and the caller opens the next. */
export async function receive(
  { baseUrl, appToken, bot }: { baseUrl: string; appToken: string; bot: string },
  inlet: Inlet,
  signal: AbortSignal,
): Promise<void> {
  const socket = new SocketModeClient({
    appToken,
    logger: SILENT,
    autoReconnectEnabled: false,
    clientOptions: {
      ...clientOptions(baseUrl),
      fetch: (url, init) => fetch(url, { ...init, signal: reception.signal }),
    },
  });
  const reception = new Reception(inlet, signal);
  let wasReady = false;
  socket.on('connected', () => {
    wasReady = true;
    reception.connected();
  });
  socket.on('disconnected', () =>
    reception.end(wasReady ? undefined : new Error('Slack closed the connection before it was ready.')),
  );
  socket.on('slack_event', ({ body, ack }: Envelope) =>
    reception.inOrder(async () => {
      const inbound = inboundOf(body, bot);
      if (inbound) await inlet.take(inbound);
      // If the socket has gone, Slack sends it again, and that starts nothing.
      await ack().catch(() => {});
    }),
  );
  socket.start().catch((error: Error) => reception.end(error));
  try {
    await reception.finished();
  } finally {
    await socket.disconnect();
  }
}
