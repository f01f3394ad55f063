import { once } from 'node:events';
import { closeSync, existsSync, rmSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import { isLocked, lockFolder, processState } from '@convoke/host';
import type { Home } from '../home';
import { SERVER_RECORD } from '../home-paths';
import { say } from '../terminal/output';

/** A record means nothing once its process has gone, so it need not survive a power cut. */
const UNSYNCED = { flush: false };
const GREETING_TIMEOUT_MS = 15_000;
/** For a process that has the home's lock to say who it is, or to let go. */
const HOLDER_PATIENCE_MS = 5000;
const LOOK_EVERY_MS = 1000;
/** While one of these is suspended, the server answers nobody. */
const VITAL = ['redis', 'gateway'];

export interface ProcessEntry {
  service: string;
  pid: number;
}

/** The server that runs on a home. */
export interface ServerRecord {
  pid: number;
  /** Where it answers for itself. A process id alone may have been given to another program. */
  control_port: number;
  /** The folder that it serves. A copy of the home has a copy of this record, and another identity. */
  home?: { identity: string | undefined; path: string };
  /** Set if it has the home for a job of its own, and will not serve it. */
  job?: string;
  /** Its runs use the variables that commands lend it. Otherwise they use its own. */
  borrows?: boolean;
  url?: string;
  redis_url?: string;
  processes: ProcessEntry[];
}

function recordIn(home: Home): ServerRecord | undefined {
  try {
    return JSON.parse(home.read(SERVER_RECORD) ?? '') as ServerRecord;
  } catch {
    return undefined;
  }
}

/** The record of the process that has this very folder, whether it answers or not. */
export function holderOf(home: Home): ServerRecord | undefined {
  const record = recordIn(home);
  const isOfThisFolder = record?.home !== undefined && record.home.identity === home.identity();
  return isOfThisFolder && processState(record.pid) !== 'gone' && isLocked(home.path) ? record : undefined;
}

/** Says which processes keep a server from answering, and what to do, or nothing. */
export function suspensionOf(home: Home, { pid, processes }: ServerRecord): string | undefined {
  const vital = new Set([
    pid,
    ...processes.flatMap((each) => (VITAL.includes(each.service) ? each.pid : [])),
  ]);
  const ids = [...vital].filter((each) => processState(each) === 'suspended').join(' ');
  if (!ids) return undefined;
  return `Convoke (process ${pid}) holds ${home.path}, and is suspended. Let it go on with \`fg\` in its terminal or with \`kill -CONT ${ids}\`, or set another CONVOKE_HOME.`;
}

/** Throws if the home is held by a server that cannot be used. */
async function greet(home: Home) {
  const holder = holderOf(home);
  const record = holder ?? recordIn(home);
  // A server of an earlier release takes no lock, so only its greeting tells of it.
  if (!record || (!holder && (record.home || processState(record.pid) === 'gone'))) return undefined;
  const refuse = (why: string) => new Problem('conflict', why);
  if (record.home && !isAt(home, record.home.path))
    throw refuse(
      `${home.path} was moved from ${record.home.path} while its server (process ${record.pid}) ran. That server is stopping: try again in a moment.`,
    );
  let refusal = holder && suspensionOf(home, holder);
  if (refusal) throw refuse(refusal);

  const socket = connect(record.control_port, '127.0.0.1').setTimeout(GREETING_TIMEOUT_MS, () => {
    refusal = `Process ${record.pid} holds ${home.path}, and does not answer. End it, or set another CONVOKE_HOME.`;
    socket.destroy();
  });
  const reader = createInterface({ input: socket }).on('error', () => {});
  socket.on('close', () => reader.close());
  const lines = reader[Symbol.asyncIterator]();
  const hear = async () => {
    const looking = setInterval(() => {
      if ((refusal ??= suspensionOf(home, recordIn(home) ?? record))) socket.destroy();
    }, LOOK_EVERY_MS);
    const line = (await lines.next().catch(() => undefined))?.value as string | undefined;
    clearInterval(looking);
    if (refusal) throw refuse(refusal);
    return line;
  };
  const isConvoke = (await hear()) === `convoke ${record.pid}`;
  if (isConvoke && holder) return { record, socket: socket.setTimeout(0), hear };
  socket.destroy();
  if (!isConvoke) return undefined;
  throw refuse(
    `An earlier release of Convoke (process ${record.pid}) serves ${home.path}, or the home that it is a copy of. Stop it first.`,
  );
}

const isAt = (home: Home, path: string) => home.identity(path) === home.identity();

export async function runningServer(home: Home): Promise<ServerRecord | undefined> {
  const found = await greet(home);
  found?.socket.destroy();
  return found?.record;
}

/** Keeps the home's server running until `leave`, which waits for it to exit if nobody else needs it. */
export async function holdServer(
  home: Home,
  loan?: string,
): Promise<{ url: string; borrows?: boolean; leave(): Promise<void> } | undefined> {
  const found = await greet(home);
  if (!found) return undefined;
  const { socket, hear, record } = found;
  if (record.job) say(`Waiting for ${record.job} (process ${record.pid}), which holds ${home.path}.`);
  if (loan) socket.write(`lend ${loan}\n`);
  socket.write('hold\n');
  const url = await hear();
  if (!url) return undefined;
  return {
    url,
    borrows: recordIn(home)?.borrows,
    async leave() {
      socket.write('leave\n');
      await hear().catch(() => {});
      socket.destroy();
    },
  };
}

/** This process's standing as the one server of a home. */
export class Registration {
  /** Called when the last client has left. Returns whether the server now stops. */
  onIdle: () => boolean = () => false;
  /** Called with the variables that a client lends, for as long as its socket is open. */
  onLoan?: (loan: string, socket: Socket) => void;
  readonly clients = new Set<Socket>();
  isStopping = false;
  private isUnsaved = false;
  private readonly watching = setInterval(() => this.look(), LOOK_EVERY_MS).unref();

  private constructor(
    private readonly home: Home,
    private readonly lock: number,
    private record: ServerRecord,
  ) {}

  /** Undefined if the home has a server already. */
  static async elect(home: Home, job?: string): Promise<Registration | undefined> {
    home.make();
    let lock: number | undefined;
    for (const deadline = Date.now() + HOLDER_PATIENCE_MS; lock === undefined;) {
      if (await runningServer(home)) return undefined;
      if ((lock = lockFolder(home.path)) !== undefined) break;
      if (Date.now() > deadline)
        throw new Problem(
          'conflict',
          `Another process holds ${home.path}, and does not answer. \`lsof ${home.path}\` names it: let it go on or end it, or set another CONVOKE_HOME.`,
        );
      await sleep(50);
    }
    const server = createServer((socket) => registration.welcome(socket)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    server.unref();
    const registration = new Registration(home, lock, {
      pid: process.pid,
      control_port: (server.address() as AddressInfo).port,
      home: { identity: home.identity(), path: home.path },
      job,
      processes: [],
    });
    home.write(SERVER_RECORD, JSON.stringify(registration.record), UNSYNCED);
    return registration;
  }

  /** For the services' environment: a command that reached the control port could keep this server running. */
  get sandboxDeny(): string {
    return `${process.env.CONVOKE_SANDBOX_DENY ?? ''} 127.0.0.1:${this.record.control_port}`;
  }

  /** Giving the `url` says that the server is ready. */
  update(fields: Partial<ServerRecord>): void {
    this.record = { ...this.record, ...fields };
    this.save();
    if (fields.url) for (const client of this.clients) client.write(`${fields.url}\n`);
  }

  /** From now on a new client waits for this process to exit, and then starts another. */
  beginToStop(): void {
    this.isStopping = true;
  }

  withdraw(): void {
    clearInterval(this.watching);
    if (this.isInPlace) rmSync(this.home.at(SERVER_RECORD), { force: true });
    closeSync(this.lock);
  }

  private get isInPlace(): boolean {
    return this.home.identity() === this.record.home?.identity;
  }

  /** A full disk must not end the server. The next look tries again. */
  private save(): void {
    try {
      if (this.isInPlace) this.home.write(SERVER_RECORD, JSON.stringify(this.record), UNSYNCED);
      this.isUnsaved = false;
    } catch {
      this.isUnsaved = true;
    }
  }

  /** Its Redis would go on in the folder that was moved, while its files went to whatever is now at that path. */
  private look(): void {
    if (this.isInPlace)
      return void ((this.isUnsaved || !existsSync(this.home.at(SERVER_RECORD))) && this.save());
    clearInterval(this.watching);
    say(`${this.home.path} was moved or deleted, so its server stops.`);
    process.kill(process.pid, 'SIGTERM');
  }

  private welcome(socket: Socket): void {
    const leave = () => this.clients.delete(socket) && this.clients.size === 0 && this.onIdle();
    socket.on('close', leave).write(`convoke ${process.pid}\n`);
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => {
        if (this.isStopping) return;
        if (line === 'leave' && !leave()) socket.end();
        if (line.startsWith('lend ')) this.onLoan?.(line.slice('lend '.length), socket);
        if (line !== 'hold') return;
        this.clients.add(socket);
        if (this.record.url) socket.write(`${this.record.url}\n`);
      });
  }
}
