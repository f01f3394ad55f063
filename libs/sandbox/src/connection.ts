import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { Problem } from '@convoke/contracts';
import { z } from 'zod';
import { acceptExits, exitNames, type Exits, type NameServer } from './exits';
import { CHANNEL_FD, type ArgumentOf, type Method, type Report, type ResultOf } from './supervisor/protocol';

const MAX_LINE_CHARS = 128 * 2 ** 20;
const MAX_COMPLAINT_CHARS = 2000;
/** A command can stop the supervisor with a signal. Nothing that it is asked takes nearly this long. */
const ANSWER_TIMEOUT_MS = 120_000;
const CLOSE_TIMEOUT_MS = 1000;

const [text, number] = [z.string(), z.number()];
const paths = z.array(text);

// The supervisor lives among an agent's processes, so what it says is input like any other.
const reportSchema: z.ZodType<Report> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('result'), request: number, value: z.unknown() }),
  z.object({ type: z.literal('error'), request: number, message: text }),
  z.object({ type: z.literal('output'), id: number, bytes: text }),
  z.object({
    type: z.literal('exit'),
    id: number,
    code: number.nullable(),
    signal: text.nullable(),
    strays: z.boolean(),
  }),
]);
const RESULTS: { [M in Method]: z.ZodType<ResultOf<M>> } = {
  start: z.null(),
  stop: z.null(),
  freeze: z.null(),
  forward: z.null(),
  track: paths,
  write: z.null(),
  link: z.null(),
  remove: z.null(),
  scan: z.object({
    touched: z.array(z.object({ path: text, size: number, mode: number, link: text.optional() })),
    deleted: paths,
    folders: z.array(z.tuple([z.string(), z.int().min(0).max(0o777).nullable()])),
    ignored: paths,
    unreadable: paths,
    refs: text,
  }),
  describe: z.union([z.object({ sha256: text, mode: number }), z.object({ link: text })]).nullable(),
  read: z.object({ bytes: text, size: number }).nullable(),
  list: z.array(z.object({ path: text, size: number })).nullable(),
};

export type CommandReport = Extract<Report, { id: number }>;

/** The runner's end of the line to one sandbox's supervisor. */
export class Connection {
  /** Resolves once the supervisor has ended, and with it all that it started. */
  readonly ended: Promise<void>;
  readonly ports: Promise<Record<string, number>>;
  readonly channel: Duplex;
  isOpen = true;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly waiting = new Map<number, PromiseSettlers>();
  private requests = 0;
  private complaint = '';

  constructor(
    [program = '', ...args]: string[],
    {
      cwd,
      env,
      exits = {},
      nameServer,
    }: { cwd: string; env: NodeJS.ProcessEnv; exits?: Exits; nameServer?: NameServer },
    private readonly onCommand: (report: CommandReport) => void,
  ) {
    const names = exitNames(exits, nameServer).join() || undefined;
    const child = (this.child = spawn(program, args, {
      cwd,
      env: { ...env, CONVOKE_EXITS: names },
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe', ...(names ? ['ipc' as const] : [])],
    }) as ChildProcessWithoutNullStreams);
    this.ports = acceptExits(child, exits, nameServer);
    this.channel = (child.stdio[CHANNEL_FD] as Duplex).on('error', () => {});
    child.once('exit', () => this.channel.destroy());
    const complain = (words: string) =>
      (this.complaint = (this.complaint + words).slice(-MAX_COMPLAINT_CHARS));
    child.on('error', ({ message }) => complain(message));
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', complain);
    let unfinished = '';
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = chunk.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() as string;
      try {
        if (unfinished.length > MAX_LINE_CHARS) throw new Error('too much at once');
        for (const line of lines) this.take(reportSchema.parse(JSON.parse(line)));
      } catch {
        unfinished = '';
        complain('its supervisor said what cannot be read');
        this.kill();
      }
    });
    this.ended = new Promise<void>((resolve) => child.once('close', () => resolve())).then(() => {
      this.isOpen = false;
      for (const { reject } of this.waiting.values()) reject(this.lost());
    });
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  async ask<M extends Method>(method: M, argument: ArgumentOf<M>): Promise<ResultOf<M>> {
    if (!this.isOpen) throw this.lost();
    const request = ++this.requests;
    const timer = setTimeout(() => this.kill(), ANSWER_TIMEOUT_MS);
    try {
      const value = await new Promise((resolve, reject) => {
        this.waiting.set(request, { resolve, reject });
        this.child.stdin.write(`${JSON.stringify([request, method, argument])}\n`);
      });
      const schema: z.ZodType<ResultOf<M>> = RESULTS[method];
      return schema.parse(value);
    } finally {
      clearTimeout(timer);
      this.waiting.delete(request);
    }
  }

  /** The supervisor stops its commands when its input ends, as it does when this process is killed. */
  async close(): Promise<void> {
    this.isOpen = false;
    this.child.stdin.end();
    const timer = setTimeout(() => this.kill(), CLOSE_TIMEOUT_MS);
    await this.ended;
    clearTimeout(timer);
  }

  private kill(): void {
    this.isOpen = false;
    this.child.kill('SIGKILL');
  }

  private take(report: Report): void {
    if (report.type === 'result') this.waiting.get(report.request)?.resolve(report.value);
    else if (report.type === 'error')
      this.waiting.get(report.request)?.reject(new Problem('invalid', `In the sandbox: ${report.message}`));
    else this.onCommand(report);
  }

  private lost(): Problem {
    const cause = this.complaint.trim() || 'its first process was killed';
    return new Problem(
      'invalid',
      `The sandbox has ended (${cause}), and this command's changes are not kept.`,
    );
  }
}

interface PromiseSettlers {
  resolve: (value: unknown) => void;
  reject: (error: Error) => void;
}
