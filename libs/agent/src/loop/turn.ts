import { stampOf, valueOf, type Bus, type Change, type Lease, type Ref } from '@convoke/bus';
import type { Agent, Message, Run, Snapshot, Team } from '@convoke/contracts';
import {
  actors,
  briefings,
  halts,
  inboxes,
  outputCuts,
  readTranscript,
  summaries,
  transcripts,
  type Actor,
  type OpenCall,
} from '@convoke/domain/actors';
import { taskOfActor, tasks, type Task } from '@convoke/domain/board';
import {
  actorSpanId,
  agentIn,
  conclusions,
  playbacks,
  runs,
  snapshots,
  teamIn,
  traceparentOf,
  type Playback,
} from '@convoke/domain/runs';
import { runWorkspaces, Scope, type FileHistory, type Workspaces } from '@convoke/domain/workspaces';
import type { Log, Secrets, Settings, Tracing } from '@convoke/platform';
import { Files, withCurrentDefaults } from '@convoke/workspace';
import pLimit from 'p-limit';
import type { Identity, Tool, ToolContext } from '../tools/tool';
import type { Toolbox } from '../tools/toolbox';
import { loadConditions, ruleFor } from './approval-rules';
import { patientStore } from './files/patient-store';
import { authorshipFor, treeWithout } from './files/task-files';
import { InboxReader } from './inbox-reader';
import { planRefusal } from './plans';
import { oneAtATime } from './one-at-a-time';
import { WorkClock } from './work-clock';

export interface Services {
  bus: Bus;
  workspaces: Workspaces;
  toolbox: Toolbox;
  settings: Settings;
  secrets: Secrets;
  tracing: Tracing;
  log: Log;
}

/** A turn reads its records before its first commit claims the lease, and one of them has changed in between. */
export class OpenedTooEarly extends Error {}

type Standing = 'running' | 'paused' | 'over';
type Stamped = [ref: Ref<unknown>, stamp: string];

const MB = 1024 * 1024;

/** One actor, from waking to parking, and its only way to change anything. */
export class Turn implements Identity {
  readonly team: Team;
  readonly agent: Agent;
  readonly scope: Scope;
  readonly traceparent: string;
  /** During a commit, this is the copy that its rule changes. */
  actor: Actor;
  tools = new Map<string, Tool>();
  readonly clock = new WorkClock(() => this.lease.storageWaits.totalMs);
  private readonly inOrder = pLimit(1);
  private runStamp: string | undefined;
  private standingIn: [Change, Promise<Standing>] | undefined;
  private loaded: { from: number; messages: Message[] } | undefined;
  /** Set during a decision, which reads the files once. */
  private decision: { history?: Promise<FileHistory> } | undefined;

  private constructor(
    readonly services: Services,
    readonly lease: Lease,
    readonly inbox: InboxReader,
    public run: Run,
    readonly snapshot: Snapshot,
    public committedActor: Actor,
    /** As it was when the turn began: for its order, not its status. */
    readonly task: Task | undefined,
    /** For the choice of a driver. */
    readonly playback: Playback | undefined,
    /** What the first commit must find unchanged. */
    private opened: Stamped[],
  ) {
    const actor = (this.actor = committedActor);
    this.team = teamIn(snapshot, actor.team);
    this.agent = agentIn(this.team, actor.agent);
    this.scope = Scope.of(run, snapshot, actor);
    this.traceparent = traceparentOf(run, actorSpanId(run, actor.id));
    lease.onCheck = () => void this.abortIfOver().catch(() => {});
  }

  /** Undefined if the actor is not made yet: a message can wake it before its run is admitted. */
  static async open(services: Services, lease: Lease): Promise<Turn | undefined> {
    const { run: id, actor: actorId } = lease.turn;
    const inbox = new InboxReader(services.bus.read, inboxes(id, actorId));
    const fixed = [snapshots(id), actors(id, actorId), playbacks(id), tasks(id, taskOfActor(actorId))];
    const guarded = [runs(id), conclusions(id), halts(id, actorId), runWorkspaces(id)];
    const own = [briefings, outputCuts, summaries].map((kind) => kind(id, actorId));
    const [stored] = await Promise.all([lease.cache.keep(...fixed, ...guarded, ...own), inbox.load()]);
    const [snapshot, actor, playback, task, run] = stored.slice(0, 5).map(valueOf) as [
      Snapshot?,
      Actor?,
      Playback?,
      Task?,
      Run?,
    ];
    if (!run || !snapshot || !actor) return undefined;
    services.secrets.learn(snapshot);
    await loadConditions(teamIn(snapshot, actor.team));
    const opened = fixed.map((ref, at): Stamped => [ref, stampOf(stored[at] ?? null)]);
    return new Turn(services, lease, inbox, run, snapshot, actor, task, playback, opened);
  }

  /** The fields by which an event says who took a step. */
  get who(): { actor: string; agent: string; task: string | null } {
    return { actor: this.actor.id, agent: this.actor.agent, task: this.actor.task };
  }

  /** Whether its work was aborted or its service is stopping. */
  get isStopping(): boolean {
    return this.lease.signal.aborted || this.lease.stopping.aborted;
  }

  /** Commits what a rule writes, with its changes to the actor. It is refused only if the lease is lost. */
  commit<T>(rule: (change: Change, actor: Actor, retries: number) => T | Promise<T>): Promise<T> {
    // Acknowledgements all change the run's count of tasks, and side by side most would be refused.
    const acknowledges = this.opened.length > 0 && this.task?.status === 'assigned';
    return this.inOrder(() =>
      acknowledges ? oneAtATime(this.run.id, () => this.transact(rule)) : this.transact(rule),
    );
  }

  standing(change: Change): Promise<Standing> {
    if (this.standingIn?.[0] !== change) this.standingIn = [change, this.readStanding(change)];
    return this.standingIn[1];
  }

  /** The actor's thread from `from` on, with what this change adds to it. */
  async transcript(change: Change, from: number): Promise<Message[]> {
    const { id, thread } = this.actor;
    // On a thread that it took over, the actor before it may still record a last result.
    if (!this.loaded || from < this.loaded.from || thread !== id) {
      const start = Math.min(from, this.committedActor.history_from);
      this.loaded = {
        from: start,
        messages: await readTranscript(this.services.bus, this.run, thread, start),
      };
    }
    const all = [...this.loaded.messages, ...change.appended(transcripts(this.run.id, thread))];
    return all.slice(from - this.loaded.from);
  }

  /** A decision may hold a result that is not yet recorded, so it fails at once where an effect would wait for a store. */
  async withoutWaiting<T>(decide: () => Promise<T>): Promise<T> {
    this.decision = {};
    return decide().finally(() => (this.decision = undefined));
  }

  /** Every version of the run's files. */
  history(): Promise<FileHistory> {
    const open = () => this.services.workspaces.open(this.run.id);
    return this.decision ? (this.decision.history ??= open()) : this.lease.outlast(open);
  }

  async files(version = this.actor.pinned_version ?? undefined): Promise<Files> {
    const { bus, workspaces } = this.services;
    const outlast = <T>(work: () => Promise<T>) => (this.decision ? work() : this.lease.outlast(work));
    const [history, workspace] = await Promise.all([
      this.history(),
      this.lease.cache.stored(runWorkspaces(this.run.id)),
    ]);
    const prefix = valueOf<{ prefix: string }>(workspace)?.prefix;
    if (!prefix) throw new Error(`${this.run.id} has no workspace`);
    const files = new Files({
      tree: this.scope.view(history.at(version ?? history.version)),
      version: version ?? history.version,
      store: patientStore(workspaces.blobs, bus, outlast),
      outlast: (work) => outlast(() => (bus.outages.requireRoom(), work())),
      prefix,
      maxFileBytes: Math.floor(withCurrentDefaults(this.team.workspace).max_file_mb * MB),
    });
    const reviewed = this.task?.reviews;
    if (!reviewed || files.version !== this.actor.pinned_version) return files;
    // A reviewer judges one task's work, apart from what others have half done.
    const { unfinished } = await authorshipFor(bus, this.run.id, reviewed);
    return new Files({ ...files, tree: this.scope.view(await treeWithout(history, files, unfinished)) });
  }

  contextFor(call: Pick<OpenCall, 'id' | 'approval' | 'polling'>): ToolContext {
    const { run, snapshot, team, agent, actor, lease, services } = this;
    const context: ToolContext = {
      run,
      snapshot,
      team,
      agent,
      actor,
      files: (version) => this.files(version),
      needsApproval: (tool, args) => Boolean(ruleFor(this, tool, args) ?? planRefusal(this, actor, tool)),
      history: () => services.workspaces.open(run.id),
      bus: services.bus,
      signal: lease.signal,
      callId: call.id,
      note: call.approval?.note,
      approved: call.approval?.shown,
      waitedMs: call.polling ? Date.now() - call.polling.since : 0,
      redact: (text) => services.secrets.redact(text),
      fence: (change) => lease.guard(change),
      outlast: (work) => lease.outlast(work),
      sandboxFiles: () => services.toolbox.sandboxFiles(context),
    };
    return context;
  }

  private async transact<T>(
    rule: (change: Change, actor: Actor, retries: number) => T | Promise<T>,
  ): Promise<T> {
    const before = JSON.stringify(this.committedActor);
    let last!: { change: Change; value: T };
    let retries = 0;
    try {
      await this.lease.commit(async (change) => {
        if (retries > 0) this.inbox.forget();
        for (const [ref, stamp] of this.opened)
          if ((await change.stamp(ref)) !== stamp) throw new OpenedTooEarly();
        const actor = (this.actor = JSON.parse(before) as Actor);
        change.traceparent = this.traceparent;
        last = { change, value: await rule(change, actor, retries++) };
        actor.stepped_at = change.now;
        change.put(actors(this.run.id, actor.id), actor);
      });
    } catch (error) {
      this.actor = this.committedActor;
      this.inbox.forget();
      throw error;
    }
    this.committedActor = this.actor;
    this.opened = [];
    this.inbox.committed();
    this.loaded?.messages.push(...last.change.appended(transcripts(this.run.id, this.actor.thread)));
    this.dropCompacted();
    return last.value;
  }

  private dropCompacted(): void {
    const { loaded, actor } = this;
    if (!loaded || actor.history_from <= loaded.from) return;
    loaded.messages.splice(0, actor.history_from - loaded.from);
    loaded.from = actor.history_from;
  }

  private async readStanding(change: Change): Promise<Standing> {
    const { id } = this.run;
    const [stamp, concluded, halted] = await Promise.all([
      change.stamp(runs(id)),
      change.get(conclusions(id)),
      change.get(halts(id, this.actor.id)),
    ]);
    if (stamp !== this.runStamp) [this.run, this.runStamp] = [await change.require(runs(id)), stamp];
    if (concluded || halted) return 'over';
    return this.run.status === 'running' ? 'running' : 'paused';
  }

  private async abortIfOver(): Promise<void> {
    const { read } = this.services.bus;
    const ends = await Promise.all([
      read.stored(conclusions(this.run.id)),
      read.stored(halts(this.run.id, this.actor.id)),
    ]);
    if (ends.some(Boolean)) this.lease.abort(new Error('The work was stopped'));
  }
}
