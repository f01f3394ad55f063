import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive } from '@convoke/host';
import { lock } from 'proper-lockfile';
import type { Home } from '../home';

const RECORD = 'server.json';
const GREETING_TIMEOUT_MS = 20_000;
const LOCK = { realpath: false, stale: 30_000, retries: { retries: 800, factor: 1, minTimeout: 50 } };
const OLD_REDIS_PATIENCE_MS = 10_000;

export interface ProcessEntry {
  service: string;
  pid: number;
}

/** The server that runs on a home. */
export interface ServerRecord {
  pid: number;
  /** Where it answers for itself. A process id alone may have been given to another program. */
  control_port: number;
  url?: string;
  redis_url?: string;
  processes: ProcessEntry[];
}

function recordIn(home: Home): ServerRecord | undefined {
  try {
    return JSON.parse(home.read(RECORD) ?? '') as ServerRecord;
  } catch {
    return undefined;
  }
}

async function greet(home: Home) {
  const record = recordIn(home);
  if (!record || !isAlive(record.pid)) return undefined;
  const socket = connect(record.control_port, '127.0.0.1').setTimeout(GREETING_TIMEOUT_MS, () =>
    socket.destroy(),
  );
  const reader = createInterface({ input: socket }).on('error', () => {});
  socket.on('close', () => reader.close());
  const lines = reader[Symbol.asyncIterator]();
  const hear = async () => (await lines.next().catch(() => undefined))?.value as string | undefined;
  if ((await hear()) === `convoke ${record.pid}`) return { record, socket: socket.setTimeout(0), hear };
  socket.destroy();
  return undefined;
}

export async function runningServer(home: Home): Promise<ServerRecord | undefined> {
  const found = await greet(home);
  found?.socket.destroy();
  return found?.record;
}

/** Keeps the home's server running until `leave`, which waits for it to exit if nobody else needs it. */
export async function holdServer(home: Home): Promise<{ url: string; leave(): Promise<void> } | undefined> {
  const found = await greet(home);
  if (!found) return undefined;
  const { socket, hear } = found;
  socket.write('hold\n');
  const url = await hear();
  if (!url) return undefined;
  return {
    url,
    async leave() {
      socket.write('leave\n');
      await hear();
      socket.destroy();
    },
  };
}

/** This process's standing as the one server of a home. */
export class Registration {
  /** Called when the last client has left. Returns whether the server now stops. */
  onIdle: () => boolean = () => false;
  readonly clients = new Set<Socket>();
  private stopping = false;

  private constructor(
    private readonly home: Home,
    private record: ServerRecord,
  ) {}

  /** Undefined if the home has a server already. */
  static async elect(home: Home): Promise<Registration | undefined> {
    home.make();
    const release = await lock(home.at(RECORD), LOCK);
    try {
      if (await runningServer(home)) return undefined;
      // The Redis of a server that was killed takes a moment to follow it, and two must never share a folder.
      const old = recordIn(home)?.processes.find(({ service }) => service === 'redis');
      for (const until = Date.now() + OLD_REDIS_PATIENCE_MS; old && isAlive(old.pid) && Date.now() < until;)
        await sleep(50);
      const server = createServer((socket) => registration.welcome(socket)).listen(0, '127.0.0.1');
      await once(server, 'listening');
      server.unref();
      const registration = new Registration(home, {
        pid: process.pid,
        control_port: (server.address() as AddressInfo).port,
        processes: [],
      });
      registration.update({});
      return registration;
    } finally {
      await release();
    }
  }

  /** Giving the `url` says that the server is ready. */
  update(fields: Partial<ServerRecord>): void {
    this.record = { ...this.record, ...fields };
    this.home.write(RECORD, JSON.stringify(this.record));
    if (fields.url) for (const client of this.clients) client.write(`${fields.url}\n`);
  }

  /** From now on a new client waits for this process to exit, and then starts another. */
  beginToStop(): void {
    this.stopping = true;
  }

  withdraw(): void {
    rmSync(this.home.at(RECORD), { force: true });
  }

  private welcome(socket: Socket): void {
    const leave = () => this.clients.delete(socket) && this.clients.size === 0 && this.onIdle();
    socket.on('close', leave).write(`convoke ${process.pid}\n`);
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => {
        if (this.stopping) return;
        if (line === 'leave' && !leave()) socket.end();
        if (line !== 'hold') return;
        this.clients.add(socket);
        if (this.record.url) socket.write(`${this.record.url}\n`);
      });
  }
}
