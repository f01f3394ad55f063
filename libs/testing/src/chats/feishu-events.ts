import { createCipheriv, createHash, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { WebSocketServer, type WebSocket } from 'ws';

const ACK_MS = 3000;
const SERVICE = 7;

/** A webhook's request. Its JSON has spaces, so that only the raw bytes match the signature. */
export function feishuHook(payload: object, key?: string, seconds = Math.floor(Date.now() / 1000)) {
  const headers: Record<string, string> = { 'content-type': 'application/json' };
  if (!key) return { method: 'POST', headers, body: JSON.stringify(payload) };
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', createHash('sha256').update(key).digest(), iv);
  const encrypt = Buffer.concat([iv, cipher.update(JSON.stringify(payload)), cipher.final()]);
  const body = `{ "encrypt": "${encrypt.toString('base64')}" }`;
  const nonce = randomUUID();
  if (!('challenge' in payload))
    Object.assign(headers, {
      'x-lark-request-timestamp': String(seconds),
      'x-lark-request-nonce': nonce,
      'x-lark-signature': createHash('sha256').update(`${seconds}${nonce}${key}${body}`).digest('hex'),
    });
  return { method: 'POST', headers, body };
}

const varint = (n: number): number[] => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

function field(number: number, value: number | string | Buffer): Buffer {
  if (typeof value === 'number') return Buffer.from([number * 8, ...varint(value)]);
  const bytes = Buffer.from(value);
  return Buffer.concat([Buffer.from([number * 8 + 2, ...varint(bytes.length)]), bytes]);
}

/** The fields of a protobuf message that are not numbers. */
function fieldsOf(bytes: Buffer): [number, Buffer][] {
  let at = 0;
  const number = (): number => {
    const byte = bytes.readUInt8(at++);
    return byte < 128 ? byte : byte - 128 + 128 * number();
  };
  const fields: [number, Buffer][] = [];
  while (at < bytes.length) {
    const [tag, length] = [number(), number()];
    if (tag % 8 === 2) fields.push([tag >> 3, bytes.subarray(at, (at += length))]);
  }
  return fields;
}

const frameOf = (method: 0 | 1, headers: Record<string, string>, payload: object) =>
  Buffer.concat([
    ...[0, 0, SERVICE, method].map((value, index) => field(index + 1, value)),
    ...Object.entries(headers).map(([key, value]) =>
      field(5, Buffer.concat([field(1, key), field(2, value)])),
    ),
    field(8, JSON.stringify(payload)),
  ]);

/** Feishu's end of the long connection. */
export async function longConnections() {
  const ticket = randomUUID();
  const config = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30 };
  const waiting = new Map<string, (taken: boolean) => void>();
  const server = new WebSocketServer({
    host: '127.0.0.1',
    port: 0,
    verifyClient: ({ req }: { req: { url?: string } }) => Boolean(req.url?.includes(ticket)),
  });
  server.on('connection', (socket) =>
    socket.on('error', () => {}).on('message', (bytes: Buffer) => read(socket, fieldsOf(bytes))),
  );
  await once(server, 'listening');

  function read(socket: WebSocket, fields: [number, Buffer][]): void {
    const headers = Object.fromEntries(
      fields
        .filter(([number]) => number === 5)
        .map(([, pair]) => fieldsOf(pair).map(([, part]) => String(part))),
    ) as Record<string, string>;
    if (headers.type === 'ping') return socket.send(frameOf(0, { type: 'pong' }, config));
    const { code } = JSON.parse(String(new Map(fields).get(8))) as { code: number };
    waiting.get(headers.message_id ?? '')?.(code === 200);
  }

  const drop = () => server.clients.forEach((socket) => socket.terminate());
  const { port } = server.address() as AddressInfo;
  return {
    endpoint: {
      URL: `ws://127.0.0.1:${port}/ws/v2?ticket=${ticket}&device_id=1&service_id=${SERVICE}`,
      ClientConfig: config,
    },
    count: () => server.clients.size,
    drop,
    /** One try. Resolves to whether the event was acknowledged in time. */
    async offer(event: object): Promise<boolean> {
      const socket = [...server.clients].at(-1);
      if (!socket) return false;
      const id = randomUUID();
      const answered = new Promise<boolean>((resolve) => {
        waiting.set(id, resolve);
        setTimeout(resolve, ACK_MS, false).unref();
      });
      socket.send(frameOf(1, { type: 'event', message_id: id, trace_id: id, sum: '1', seq: '0' }, event));
      return answered.finally(() => waiting.delete(id));
    },
    stop: async () => (drop(), void (await new Promise((resolve) => server.close(resolve)))),
  };
}
