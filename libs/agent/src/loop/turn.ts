import { valueOf, type Bus, type Change, type Lease } from '@convoke/bus';
import type { Agent, Run, Snapshot, Team } from '@convoke/contracts';
import { actors, halts, hideTrouble, inboxes, type Actor, type OpenCall } from '@convoke/domain/actors';
import { taskOfActor, tasks, type Task } from '@convoke/domain/board';
import {
  actorSpanId,
  agentIn,
  conclusions,
  playbacks,
  runs,
  replayPlans,
  snapshots,
  teamIn,
  traceparentOf,
  type Playback,
} from '@convoke/domain/runs';
import { runWorkspaces, Scope, type Workspaces } from '@convoke/domain/workspaces';
import type { Log, Secrets, Settings, Tracing } from '@convoke/platform';
import { Files, withCurrentDefaults } from '@convoke/workspace';
import pLimit from 'p-limit';
import { ruleFor } from './approvals';
import { patientStore } from './files/patient-store';
import { planRefusal } from './plans';
import { standInsFor } from '../drivers/recording/playing';
import type { Identity, Tool, ToolContext } from '../tools/tool';
import { loadSkill } from '../tools/skills';
import { authorshipFor, treeWithout } from './files/task-files';
import type { Toolbox } from '../tools/toolbox';
import { toolsOf } from '../tools/catalogue';
import { endWaitOnProgress } from './waiting';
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

/** What a rule inside a turn works on. Changes to `actor` are committed with `change`. */
export interface Step {
  turn: Turn;
  change: Change;
  actor: Actor;
}

/** How a piece of the loop ends. A parked actor has given up its lease. */
export type Outcome = 'go on' | 'parked';

type Standing = 'running' | 'paused' | 'over';

const MB = 1024 * 1024;

/** One actor, from waking to parking, and its only way to change anything. */
export class Turn implements Identity {
  readonly team: Team;
  readonly agent: Agent;
  readonly scope: Scope;
  readonly traceparent: string;
  tools = new Map<string, Tool>();
  /** The names of those that reach outside Convoke, or change what outlasts the run. */
  outside = new Set<string>();
  /** Set while the run is played from a recording. */
  playback: Playback | undefined;
  readonly clock = new WorkClock(() => this.lease.storageWaits.totalMs);
  private readonly inOrder = pLimit(1);
  private blobPrefix: string | undefined;

  private constructor(
    readonly services: Services,
    readonly lease: Lease,
    public run: Run,
    readonly snapshot: Snapshot,
    public actor: Actor,
    /** As it was when the turn began: for its order, not its status. */
    readonly task: Task | undefined,
  ) {
    this.team = teamIn(snapshot, actor.team);
    this.agent = agentIn(this.team, actor.agent);
    this.scope = Scope.of(run, snapshot, actor);
    this.traceparent = traceparentOf(run, actorSpanId(run, actor.id));
    lease.memo.watched = inboxes(run.id, actor.id);
    lease.onCheck = () => void this.abortIfOver().catch(() => {});
  }

  /** Undefined if the actor is not made yet: a message can wake it before its run is admitted. */
  static async open(services: Services, lease: Lease): Promise<Turn | undefined> {
    const { read } = services.bus;
    const { run: id, actor: actorId } = lease.turn;
    const standing = [runs(id), conclusions(id), halts(id, actorId)];
    for (const { name } of standing) lease.memo.names.add(name);
    const [[stored = null], snapshot, actor, task] = await Promise.all([
      Promise.all(standing.map((ref) => lease.memo.stored(ref))),
      read.get(snapshots(id)),
      read.get(actors(id, actorId)),
      read.get(tasks(id, taskOfActor(actorId))),
    ]);
    const run = valueOf<Run>(stored);
    if (!run || !snapshot || !actor) return undefined;
    services.secrets.learn(snapshot);
    return new Turn(services, lease, run, snapshot, actor, task);
  }

  async equip(): Promise<void> {
    const { bus, toolbox } = this.services;
    const { run, snapshot, team, agent, actor } = this;
    if (snapshot.replay_of) this.playback = await bus.read.get(playbacks(run.id));
    const score = this.playback && (await bus.read.get(replayPlans(run.id)));
    const granted = score
      ? [
          ...(await toolbox.toolsFor({ run, snapshot, team: { ...team, mcp_servers: [] }, agent, actor })),
          ...standInsFor(this, score),
        ]
      : await toolbox.toolsFor(this);
    this.tools = new Map(toolsOf(this, granted).map((tool) => [tool.name, tool]));
    this.outside = new Set([loadSkill, ...granted].map(({ name }) => name));
  }

  /** The fields by which an event says who took a step. */
  get who(): { actor: string; agent: string; task: string | null } {
    return { actor: this.actor.id, agent: this.actor.agent, task: this.actor.task };
  }

  /** Records something that has happened. It is refused only if the lease is lost. */
  commit<T>(rule: (step: Step) => T | Promise<T>): Promise<T> {
    return this.inOrder(async () => {
      let actor = this.actor;
      const value = await this.lease.commit(async (change) => {
        actor = JSON.parse(JSON.stringify(this.actor)) as Actor;
        change.traceparent = this.traceparent;
        const result = await rule({ turn: this, change, actor });
        endWaitOnProgress({ turn: this, change, actor });
        actor.stepped_at = change.now;
        change.put(actors(this.run.id, actor.id), actor);
        return result;
      });
      this.actor = actor;
      return value;
    });
  }

  /** Records that something is about to start, if the run is running. If it is not, parks in the same commit. */
  begin<T>(rule: (step: Step) => T | Promise<T>): Promise<T | Outcome> {
    return this.commit(async (step) =>
      (await this.standing(step.change)) === 'running' ? rule(step) : this.park(step),
    );
  }

  /** Releases the lease, unless the inbox has filled meanwhile. */
  async park({ change, actor }: Step, wakeInMs: number | null = null): Promise<Outcome> {
    const inbox = inboxes(this.run.id, this.actor.id);
    if ((await change.peekLength(inbox)) > 0) return 'go on';
    change.guard({ guard: 'length', list: inbox, length: 0 });
    if (actor.trouble) hideTrouble(change, actor);
    this.lease.release(change, wakeInMs);
    return 'parked';
  }

  /** Guards all three records, so nothing can start after a pause, a cancel or a reassignment. */
  async standing(change: Change): Promise<Standing> {
    const { id } = this.run;
    const [run, concluded, halted] = await Promise.all([
      change.require(runs(id)),
      change.get(conclusions(id)),
      change.get(halts(id, this.actor.id)),
    ]);
    this.run = run;
    if (concluded || halted || this.actor.gave_up) return 'over';
    return run.status === 'running' ? 'running' : 'paused';
  }

  async files(version = this.actor.pinned_version ?? undefined): Promise<Files> {
    const { bus, workspaces } = this.services;
    const outlast = <T>(work: () => Promise<T>) => this.lease.outlast(work);
    const [history, prefix] = await Promise.all([
      outlast(() => workspaces.open(this.run.id)),
      this.blobPrefix ?? bus.read.get(runWorkspaces(this.run.id)).then((workspace) => workspace?.prefix),
    ]);
    if (!prefix) throw new Error(`${this.run.id} has no workspace`);
    this.blobPrefix = prefix;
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

  contextFor(call: Pick<OpenCall, 'id' | 'approval'>): ToolContext {
    const { run, snapshot, team, agent, actor, lease, services } = this;
    const files = (version?: number) => this.files(version);
    const context: ToolContext = {
      run,
      snapshot,
      team,
      agent,
      actor,
      files,
      needsApproval: (tool) => Boolean(ruleFor(this, tool) ?? planRefusal(this, actor, tool)),
      history: () => services.workspaces.open(run.id),
      bus: services.bus,
      signal: lease.signal,
      callId: call.id,
      note: call.approval?.note,
      approved: call.approval?.shown,
      fence: (change) => lease.guard(change),
      outlast: (work) => lease.outlast(work),
      sandboxFiles: () => services.toolbox.sandboxFiles(context),
    };
    return context;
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
