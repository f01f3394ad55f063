import { Readable, Transform, Writable, type Duplex } from 'node:stream';
import { ndJsonStream, type Stream } from '@agentclientprotocol/sdk';
import { oneLine } from '@convoke/contracts';
import split from 'split2';
import { z } from 'zod';

const MAX_MESSAGE_MB = 16;
/** These two count from its last model call or prompt. */
const MAX_OUTPUT_MB = 64;
const MAX_MESSAGES = 200_000;

const id = z.union([z.string(), z.number(), z.null()]);
const messageSchema = z.union([z.looseObject({ method: z.string() }), z.looseObject({ id })]);

/** An agent's standard input and output as ACP messages. What is no message, or is too much, is reported as its fault. */
export function openChannel(socket: Duplex, onFault: (fault: string) => void) {
  let [bytes, count] = [0, 0];
  const metered = new Transform({
    transform(chunk: Buffer, _, done) {
      if ((bytes += chunk.length) <= MAX_OUTPUT_MB * 2 ** 20) done(null, chunk);
      else done(new Error(`flooded its output with more than ${MAX_OUTPUT_MB} MB.`));
    },
  });
  const messages = split(
    (line: string) => {
      if (++count > MAX_MESSAGES) throw new Error(`flooded its output with more than ${MAX_MESSAGES} lines.`);
      if (!line.trim()) return undefined;
      try {
        return messageSchema.parse(JSON.parse(line));
      } catch {
        throw new Error(`printed what is no ACP message: ${JSON.stringify(oneLine(line, 200))}`);
      }
    },
    { maxLength: MAX_MESSAGE_MB * 2 ** 20 },
  );
  metered.on('error', ({ message }) => onFault(message));
  messages.on('error', ({ message }: Error) =>
    onFault(
      message.includes('maximum buffer')
        ? `flooded its output with a line of over ${MAX_MESSAGE_MB} MB.`
        : message,
    ),
  );
  socket.pipe(metered).pipe(messages);
  // The SDK's own reader would answer rubbish with an error, and go on.
  const { writable } = ndJsonStream(
    Writable.toWeb(socket) as WritableStream<Uint8Array>,
    new ReadableStream(),
  );
  const stream: Stream = { writable, readable: Readable.toWeb(messages) as Stream['readable'] };
  return { stream, resetLimits: () => void ([bytes, count] = [0, 0]) };
}
