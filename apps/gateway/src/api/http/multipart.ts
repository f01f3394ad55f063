import { on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Transform, type Readable } from 'node:stream';
import { MAX_ATTACHED_BYTES, messageOf, Problem } from '@convoke/contracts';
import { megabytes } from '@convoke/workspace';
import busboy from 'busboy';
import { allowSlowBody, MAX_JSON_BYTES } from './bodies';

/** Beside the attachments, a body holds the request, the parts' headers and perhaps a repository. */
const MAX_BODY_BYTES = MAX_ATTACHED_BYTES + 2 ** 30;

export interface Part {
  name: string;
  filename: string | undefined;
  /** It can be read only until the next part is asked for. */
  content: AsyncIterable<Uint8Array>;
}

type Found = [
  name: string,
  content: string | Readable,
  info: { filename?: string; valueTruncated?: boolean },
];

const unreadable = (error: unknown) =>
  new Problem('invalid', `The multipart body cannot be read: ${messageOf(error)}.`);

async function* contentOf([name, content, { valueTruncated }]: Found): AsyncGenerator<Uint8Array> {
  if (valueTruncated)
    throw new Problem(
      'too_large',
      `The part "${name}" has no file name, and such a part may have ${megabytes(MAX_JSON_BYTES)}. Send it as a file.`,
    );
  // The parser decodes a part that has no file name, and puts this character for each byte that is not text.
  if (typeof content === 'string' && name !== 'request' && content.includes('\uFFFD'))
    throw new Problem(
      'invalid',
      `The part "${name}" has no file name, and is not UTF-8 text. Send it as a file.`,
    );
  try {
    if (typeof content === 'string') yield Buffer.from(content);
    else yield* content.iterator({ destroyOnReturn: false });
  } catch (error) {
    throw unreadable(error);
  }
}

/** Reads a multipart body no faster than its parts are taken, so that memory does not grow with the upload. */
export async function* partsOf(request: IncomingMessage): AsyncGenerator<Part> {
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES)
    throw new Problem('too_large', `Attachments may total ${megabytes(MAX_ATTACHED_BYTES)}. Send fewer.`);
  allowSlowBody(request);
  let waiting = 0;
  let held: (() => void) | undefined;
  // The parser stops for a large file that is not being read, but would run ahead through any number of small ones.
  const gate = new Transform({
    transform(chunk: Buffer, _, done) {
      if (waiting === 0) done(null, chunk);
      else held = () => done(null, chunk);
    },
  });
  try {
    const parser = busboy({
      headers: request.headers,
      preservePath: true,
      defParamCharset: 'utf8',
      limits: { fieldSize: MAX_JSON_BYTES },
    });
    const found = (...part: Found) => {
      waiting++;
      parser.emit('part', ...part);
    };
    parser.on('field', found).on('error', () => {});
    parser.on('file', (name, stream, info) =>
      found(
        name,
        stream.on('error', () => {}),
        info,
      ),
    );
    request
      .once('error', (error) => parser.destroy(error))
      .pipe(gate)
      .pipe(parser);
    for await (const part of on(parser, 'part', { close: ['close'] }) as AsyncIterable<Found>) {
      const [name, content, { filename }] = part;
      if (--waiting === 0) {
        const release = held;
        held = undefined;
        release?.();
      }
      yield { name, filename, content: contentOf(part) };
      if (typeof content !== 'string') content.resume();
    }
  } catch (error) {
    throw unreadable(error);
  } finally {
    request.unpipe().resume();
  }
}
