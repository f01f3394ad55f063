import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import { hasEnded, Problem, type Approval, type RunRequest, type RunView } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api, route } from '../client/api';
import { uploadLocalSkills } from '../client/skills';
import { addressOf, TERMINAL, withAddressOptions, type AddressOptions } from '../runs/addressing';
import { interruption, pauseUnlessEnded } from '../runs/follow';
import { summaryOf } from '../runs/outcome';
import { decide, describeApproval, type Action } from '../terminal/approvals';
import { lineOf, noticeOf } from '../terminal/lines';
import { CONVOKE, EXIT, print, say, shellWord } from '../terminal/output';

const HELP = `While a run is live, what you type steers it. Commands:
  /approve [note]   /reject [note]   /changes <note>   /answer <text>
  /status   /pause   /resume   /stop   /quit`;
const DECISIONS = new Map<string, Action>([
  ['approve', 'approve'],
  ['reject', 'reject'],
  ['changes', 'request-changes'],
  ['answer', 'answer'],
]);
const CONTROLS = new Map([
  ['pause', 'pause'],
  ['resume', 'resume?attach=true'],
  ['stop', 'cancel'],
]);

export function addChat(program: Command): void {
  withAddressOptions(program.command('chat').description('talk with the Manager or a team'))
    .option('--conversation <name>', 'go on with an earlier conversation')
    .action(chat);
}

async function chat(options: AddressOptions & { conversation?: string }): Promise<void> {
  const conversation = options.conversation ?? `chat-${randomBytes(3).toString('hex')}`;
  const address = {
    ...(await addressOf(options)),
    conversation,
    ...(!options.conversation && { memory_of: TERMINAL }),
  };
  const interrupted = interruption();
  const typed = Boolean(process.stdin.isTTY);
  await Api.use(async (api) => {
    await uploadLocalSkills(api, address.definition);
    const input = createInterface({
      input: process.stdin,
      output: typed ? process.stderr : undefined,
      signal: interrupted.signal,
    });
    input.on('SIGINT', () => interrupted.abort());
    const show = (write: () => void) => {
      if (typed) process.stderr.write('\r\x1b[K');
      write();
      if (typed && !interrupted.signal.aborted) input.prompt(true);
    };
    const session = new Session(api, address, interrupted.signal, show);
    show(() => say(`Conversation ${conversation}. Type /help for commands.`));
    for await (const line of input) {
      if (line.trim() === '/quit') break;
      await session.take(line.trim()).catch((error: unknown) => {
        if (!(error instanceof Problem)) throw error;
        say(error.message);
        if (!typed) process.exitCode = EXIT.badInput;
      });
      // Piped lines were written before any answer, so each waits for the last to be dealt with.
      if (!typed) await session.settled();
      show(() => {});
    }
    interrupted.abort();
    if (await session.leave()) process.exitCode = EXIT.waiting;
    say(`To go on later, add: --conversation ${shellWord(conversation)}`);
  });
}

/** One conversation, and the run that is live in it. */
class Session {
  private run: string | undefined;
  /** What has been shown and still waits, oldest first. A decision is for the first, so it is never for something unseen. */
  private pending: string[] = [];
  private watching = Promise.resolve();
  private rest = Promise.resolve();
  private atRest = () => {};

  constructor(
    private readonly api: Api,
    private readonly address: Partial<RunRequest>,
    private readonly leaving: AbortSignal,
    private readonly show: (write: () => void) => void,
  ) {}

  async take(line: string): Promise<void> {
    const [, command, rest = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(line) ?? [];
    if (!line) return;
    if (command === undefined) return this.stirring(() => this.send(line));
    const [decision, control] = [DECISIONS.get(command), CONTROLS.get(command)];
    const {
      run,
      pending: [first],
    } = this;
    if (!decision && !control && command !== 'status') return say(HELP);
    if (!run) return say('No run is live.');
    if (control) return this.stirring(() => this.api.send('POST', route`/v1/runs/${run}/` + control));
    if (!decision) return say(summaryOf(await this.api.get<RunView>(route`/v1/runs/${run}`)));
    if (!first) return say('Nothing waits for a decision.');
    await this.stirring(() => decide(this.api, first, decision, rest || undefined));
  }

  settled(): Promise<void> {
    return Promise.race([this.rest, this.watching]);
  }

  /** Pauses a live run, and returns whether there was one. */
  async leave(): Promise<boolean> {
    await this.watching;
    if (!this.run) return false;
    await pauseUnlessEnded(this.api, this.run);
    say(`${this.run} is paused. To go on: ${CONVOKE} resume ${this.run}`);
    return true;
  }

  /** Does something that may set the run going. */
  private async stirring(act: () => Promise<unknown>): Promise<void> {
    await act();
    this.rest = new Promise((resolve) => (this.atRest = resolve));
    const view = this.run ? await this.api.get<RunView>(route`/v1/runs/${this.run}`) : undefined;
    if (
      view?.status === 'paused' ||
      (view?.status === 'waiting_approval' &&
        view.waiting_on.every(({ id }) => this.pending.includes(id ?? '')))
    )
      this.atRest();
  }

  private async send(task: string): Promise<void> {
    const { id, status } = await this.api.send<RunView>('POST', '/v1/runs?attach=true', {
      ...this.address,
      task,
    });
    if (status === 'paused') say('The run is paused, and reads this after /resume.');
    if (id === this.run) return;
    await this.watching;
    this.run = id;
    this.watching = this.watch(id).catch((error: unknown) =>
      this.show(() => say(String((error as Error).message))),
    );
  }

  private async watch(id: string): Promise<void> {
    for await (const update of this.api.follow(id, this.leaving)) {
      if (update.type === 'standing') {
        const { status, waiting_on, quiet } = update.data;
        const pending = waiting_on.flatMap((wait) => wait.id ?? []);
        for (const fresh of pending.filter((each) => !this.pending.includes(each))) await this.present(fresh);
        this.pending = pending;
        if (quiet && !hasEnded(status) && status !== 'running') this.atRest();
      } else if (update.type === 'run.ended') {
        const { status, answer, reason } = update.data;
        this.run = undefined;
        if (answer !== null) this.show(() => print(answer));
        if (status !== 'completed') this.show(() => say(`${id} ${status}: ${reason}`));
      } else {
        const line =
          update.type === 'run.paused'
            ? update.data.reason
            : update.type === 'task.changed'
              ? lineOf(update)
              : noticeOf(update);
        if (line) this.show(() => say(line));
      }
    }
  }

  private async present(id: string): Promise<void> {
    const approval = await this.api.get<Approval>(route`/v1/approvals/${id}`);
    this.show(() =>
      say(
        `${describeApproval(approval)}\nType ${approval.kind === 'question' ? '/answer <text>' : '/approve, /changes <note> or /reject'}.`,
      ),
    );
  }
}
