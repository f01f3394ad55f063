import {
  asksForSetupNetwork,
  hasEnded,
  isTrouble,
  isWithoutRedis,
  type RunRequest,
  type RunView,
} from '@convoke/contracts';
import type { Api } from '../client/api';
import { AgentActivity } from '../terminal/agent-activity';
import { decide, describeApproval, type Action } from '../terminal/approvals';
import { failuresOf } from '../terminal/failures';
import { lineOf, noticeOf } from '../terminal/lines';
import { CONVOKE, plain, print, say } from '../terminal/output';
import type { ChatWork } from './chat-work';
import { locate, saveCheckpoint } from './checkpoints';
import { pauseUnlessEnded } from './follow';
import { summaryOf } from './outcome';
import { maxWait, Patience } from './patience';
import type { SetupConsent } from './setup-consent';

const HELP = `While a run is live, what you type steers it. Commands:
  /approve [note]   /reject [note]   /changes <note>   /answer <text>
  /status   /pause   /resume   /stop   /quit`;
const DECISIONS = new Map<string, Action>([
  ['approve', 'approve'],
  ['reject', 'reject'],
  ['changes', 'request-changes'],
  ['answer', 'answer'],
]);
const CONTROLS = new Map<string, (api: Api, run: string) => Promise<RunView>>([
  ['pause', (api, run) => api.call('POST /v1/runs/:run/pause', { run })],
  ['resume', (api, run) => api.call('POST /v1/runs/:run/resume', { run, attach: true })],
  ['stop', (api, run) => api.call('POST /v1/runs/:run/cancel', { run })],
]);

/** One conversation, and the run that is live in it. */
export class ChatSession {
  private run: string | undefined;
  /** What has been shown and still waits, oldest first. A decision is for the first, so it is never for something unseen. */
  private pending: string[] = [];
  private withoutRedis = false;
  private watching = Promise.resolve();
  private rest = Promise.resolve();
  private atRest = () => {};
  private readonly patience = new Patience(maxWait(), () => this.atRest());

  constructor(
    private readonly api: Api,
    private readonly address: Partial<RunRequest>,
    private readonly work: ChatWork,
    private readonly consent: SetupConsent | undefined,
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
    if (control) return this.stirring(() => control(this.api, run));
    if (!decision) {
      const view = await this.api.call('GET /v1/runs/:run', { run });
      const troubles = view.waiting_on.filter(isTrouble).map(({ description }) => plain(description));
      return say([summaryOf(view), ...troubles].join('\n'));
    }
    if (!first) return say('Nothing waits for a decision.');
    await this.stirring(() => decide(this.api, first, decision, rest || undefined));
  }

  settled(): Promise<void> {
    return Promise.race([this.rest, this.watching]);
  }

  /** Pauses a live run, and returns whether there was one. */
  async leave(): Promise<boolean> {
    await this.watching;
    this.patience.reset();
    if (!this.run) return false;
    const paused = await pauseUnlessEnded(this.api, this.run, this.withoutRedis);
    saveCheckpoint(this.api.home, locate(this.run, undefined));
    say(`${paused ? `${this.run} is paused. ` : ''}To go on: ${CONVOKE} resume ${this.run}`);
    return true;
  }

  /** Does something that may set the run going. */
  private async stirring(act: () => Promise<unknown>): Promise<void> {
    await act();
    this.rest = new Promise((resolve) => (this.atRest = resolve));
    const view = this.run ? await this.api.call('GET /v1/runs/:run', { run: this.run }) : undefined;
    if (
      view?.status === 'paused' ||
      (view?.status === 'waiting_approval' &&
        view.waiting_on.every(({ id }) => this.pending.includes(id ?? '')))
    )
      this.atRest();
  }

  private async send(task: string): Promise<void> {
    const { id, status } = await this.work.post({ ...this.address, task });
    if (status === 'paused') say('The run is paused, and reads this after /resume.');
    if (id === this.run) return;
    await this.watching;
    this.run = id;
    this.watching = this.watch(id).catch((error: unknown) =>
      this.show(() => say(String((error as Error).message))),
    );
  }

  private async watch(id: string): Promise<void> {
    const activity = new AgentActivity();
    for await (const update of this.api.attach(id, this.leaving)) {
      this.patience.take(update);
      if (update.type !== 'standing') for (const line of activity.take(update)) this.show(() => say(line));
      if (update.type === 'standing') {
        const [wait] = isWithoutRedis(update.data) ? update.data.waiting_on : [];
        if (wait && !this.withoutRedis) this.show(() => say(`! ${wait.description}`));
        this.withoutRedis = Boolean(wait);
        if (wait || (await this.consent?.answers(update.data))) continue;
        const { status, waiting_on, quiet } = update.data;
        const pending = waiting_on.flatMap((wait) => wait.id ?? []);
        for (const fresh of pending.filter((each) => !this.pending.includes(each))) await this.present(fresh);
        this.pending = pending;
        if (quiet && !hasEnded(status) && status !== 'running') this.atRest();
      } else if (update.type === 'run.ended') {
        this.run = undefined;
        await this.report(await this.api.call('GET /v1/runs/:run', { run: id }));
      } else {
        const line =
          update.type === 'run.paused'
            ? update.data.reason
            : update.type === 'task.changed' || update.type === 'todos.updated'
              ? lineOf(update)
              : noticeOf(update);
        if (line) this.show(() => say(line));
      }
    }
  }

  private async report(run: RunView): Promise<void> {
    const { id, status, answer, reason } = run;
    if (answer !== null) this.show(() => print(answer));
    for (const failure of failuresOf(run)) this.show(() => say(failure));
    if (status !== 'completed') this.show(() => say(`${id} ${status}: ${plain(reason ?? '')}`));
    await this.work.handOver(run);
    this.show(() => {});
  }

  private async present(id: string): Promise<void> {
    const approval = await this.api.call('GET /v1/approvals/:approval', { approval: id });
    const choices =
      approval.kind === 'question'
        ? '/answer <text>'
        : `/approve${asksForSetupNetwork(approval) ? '' : ', /changes <note>'} or /reject`;
    this.show(() => say(`${describeApproval(approval)}\nType ${choices}.`));
  }
}
