import { deliverablesOf, type CollectedChanges, type ToolContext, type ToolResult } from '@convoke/agent';
import { isOutage } from '@convoke/bus';
import { listOf, networkOf, oneLine, Problem } from '@convoke/contracts';
import { Scope } from '@convoke/domain/workspaces';
import type { Command, Exits, Mount } from '@convoke/sandbox';
import { withCurrentDefaults, type Files } from '@convoke/workspace';
import pLimit from 'p-limit';
import type { Circumstances, Opened, Sandboxes } from './sandboxes';
import { renew, type Installed } from './setup-cache';
import { affectsSetup } from './setup-key';
import type { Setups } from './setups';

const MAX_NAMED_PATHS = 5;
const SET_UP_AGAIN = 'setup ran again for a changed manifest';
const RENEWED = `Before this, ${SET_UP_AGAIN}. What you had in /tmp, your home and ignored folders is gone.`;

export const circumstancesOf = ({ run, team, agent, actor, signal }: ToolContext): Circumstances => ({
  run,
  team,
  actor,
  signal,
  network: networkOf(agent.network),
  skills: actor.skills,
});

/** A sandbox that holds the agent's files as they are now. */
export interface Ready extends Opened {
  files: Files;
  /** By id. */
  background: Map<string, Command>;
}

/** An outside agent that lives in a sandbox, with what it needs there. */
interface Resident {
  mounts: Mount[];
  exits: Exits;
  onClose(): void;
}

type Recorded = Pick<
  CollectedChanges,
  'changes' | 'folders' | 'ignored' | 'undone' | 'record' | 'hasCommits'
> & {
  notes: string[];
};

/** One agent's sandbox, from its first command to the end of its task. */
export class TaskSandbox {
  usedAtMs = Date.now();
  private readonly inOrder = pLimit(1);
  private current: (Ready & { layer: Installed | undefined; resident?: Resident }) | undefined;
  /** Why the last one was closed, if that is known. */
  private closedFor: string | undefined;
  private deliverables: string[] | undefined;

  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly setups: Setups,
    /** For a command that a human let have the network. `setup` gains nothing by that. */
    private readonly grantsNetwork = false,
  ) {}

  get isBusy(): boolean {
    return this.inOrder.activeCount + this.inOrder.pendingCount > 0;
  }

  get hasBackground(): boolean {
    return Boolean(this.current?.resident ?? this.current?.background.size);
  }

  async renewLayer(): Promise<void> {
    if (this.current?.layer) await renew(this.current.layer);
  }

  /** Opens it anew for an outside agent. */
  async host(context: ToolContext, resident: Resident): Promise<Ready> {
    await this.close();
    return this.using(context, (ready) => Promise.resolve(ready), resident);
  }

  /** Lends the sandbox for a look at its files. */
  async read<T>(context: ToolContext, look: (ready: Ready) => Promise<T>): Promise<T> {
    // A file that cannot be read is no reason to close the sandbox.
    const [settled] = await this.using(context, (ready) => Promise.allSettled([look(ready)]));
    if (settled.status === 'rejected') throw settled.reason;
    return settled.value;
  }

  /** Lends the sandbox for a tool call, and adds to its result all that commands have changed. */
  act(context: ToolContext, work: (ready: Ready) => Promise<ToolResult>): Promise<CollectedChanges> {
    return this.using(context, async (ready, warning) => {
      const lost = (context.actor.background ?? []).filter(({ id }) => !ready.background.has(id));
      const result = await work(ready);
      context.signal.throwIfAborted();
      const { notes, record, ...collected } = await this.collect(context, ready);
      const why = this.closedFor ?? 'their runner restarted, or they stood idle for too long';
      const renewal = this.closedFor === SET_UP_AGAIN && RENEWED;
      this.closedFor = undefined;
      const named = lost.map(({ id, command }) => `${id} (${oneLine(command, 60)})`).join(', ');
      const loss =
        named &&
        `These background processes have ended, because ${why}: ${named}. Start again what you need.`;
      const alerts = ready.sandbox.takeRefusals();
      return {
        ...result,
        alerts,
        output: [result.output, ...alerts, ...notes, renewal, loss, warning].filter(Boolean).join('\n'),
        ...collected,
        async record(change, actor) {
          actor.background &&= actor.background.filter(({ id }) => !lost.some((each) => each.id === id));
          await result.record?.(change, actor);
          await record?.(change, actor);
        },
      };
    });
  }

  async close(why?: string): Promise<void> {
    const { current } = this;
    this.current = undefined;
    this.closedFor = why;
    current?.resident?.onClose();
    await current?.sandbox.close();
  }

  private using<T>(
    context: ToolContext,
    work: (ready: Ready, warning?: string) => Promise<T>,
    resident?: Resident,
  ): Promise<T> {
    return this.inOrder(async () => {
      try {
        // Nothing has run yet, so a folder that could not be filled is made again when there is room.
        const { ready, warning } = await context.outlast(() =>
          this.prepare(context, resident).catch(async (error: unknown) => {
            await this.close('their sandbox broke down');
            throw error;
          }),
        );
        return await work(ready, warning);
      } catch (error) {
        // Nobody knows what its folder holds now.
        await this.close('their sandbox broke down');
        throw error;
      } finally {
        this.usedAtMs = Date.now();
      }
    });
  }

  private async prepare(
    context: ToolContext,
    resident?: Resident,
  ): Promise<{ ready: Ready; warning?: string }> {
    if (this.current && !this.current.sandbox.isOpen) await this.close('their sandbox was killed');
    if (this.current?.checkout && !this.current.checkout.isUsable()) await this.close();
    const files = await context.files();
    const written = this.current && (await pathsWrittenSince(this.current.files.version, files, context));
    // A new setup needs a new sandbox, which would end an agent that lives in this one.
    const isSetUp = this.current?.resident ?? (written && !written.some(affectsSetup(context.team)));
    const { layer, warning } = isSetUp ? { layer: this.current?.layer } : await this.setUp(files, context);
    if (this.current && this.current.layer?.folder !== layer?.folder) await this.close(SET_UP_AGAIN);

    if (!this.current) {
      const opened = await this.sandboxes.open(
        files,
        { ...circumstancesOf(context), ...(this.grantsNetwork && { network: true }) },
        { layer, mounts: resident?.mounts, exits: resident?.exits },
      );
      this.current = { ...opened, files, layer, resident, background: new Map() };
    } else {
      const { sandbox, checkout } = this.current;
      await Promise.all([
        sandbox.folder.show(files, { written, isInUse: this.hasBackground }),
        checkout?.catchUp(sandbox, context.signal, this.hasBackground),
      ]);
      this.current.files = files;
    }
    return { ready: this.current, warning };
  }

  /** An agent that has broken the manifests needs commands to mend them, so it keeps what was installed before. */
  private async setUp(files: Files, context: ToolContext): Promise<{ layer?: Installed; warning?: string }> {
    const circumstances = circumstancesOf(context);
    try {
      return { layer: await this.setups.install(files, circumstances) };
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error) || error.kind === 'forbidden') throw error;
      const layer =
        this.current?.layer ??
        (await this.setups.earlier(circumstances)) ??
        // After a restart, only the cache knows what was installed.
        (await this.setups.cached(await context.files(context.actor.files.since ?? 0), circumstances));
      // This may be the very command that mends the lockfile.
      if (this.grantsNetwork) return { layer };
      if (!layer) throw new Problem('invalid', `Nothing was run. ${error.message}`);
      return {
        layer,
        warning: `\n${error.message}\nYour commands have what it installed before. Checks fail until it works.`,
      };
    }
  }

  private async collect(context: ToolContext, { sandbox, checkout, files }: Ready): Promise<Recorded> {
    const { actor, agent, team, signal } = context;
    const { changes, folders, refusal, refs, ...found } = await sandbox.folder.collect(files, {
      limits: withCurrentDefaults(team.workspace),
      deliverables: (this.deliverables ??= await deliverablesOf(context)),
    });
    if (refusal) {
      checkout?.discardCommits();
      return { changes: [], notes: [], undone: refusal };
    }
    if (actor.kind === 'reviewer') {
      const paths = listOf(
        changes.map(({ path }) => path),
        MAX_NAMED_PATHS,
      );
      return { changes: [], notes: paths ? [`Undone, since a review changes no files: ${paths}.`] : [] };
    }
    const mayCommit = !agent.read_only && !this.grantsNetwork;
    const commits = mayCommit ? await checkout?.collectCommits(sandbox, refs, signal) : undefined;
    const ignored = found.ignored.filter((path) => !(checkout && path === '.git/'));
    const unsaved =
      ignored.length > 0 && `Not saved: ${listOf(ignored, MAX_NAMED_PATHS)} (ignored, so only you see it).`;
    const notes = [unsaved, commits?.note].filter((note) => typeof note === 'string');
    return {
      changes,
      folders,
      ignored,
      notes,
      record: commits?.record,
      hasCommits: commits?.record !== undefined,
    };
  }
}

/** Undefined if that cannot be told from the journal. */
async function pathsWrittenSince(
  version: number,
  files: Files,
  context: ToolContext,
): Promise<string[] | undefined> {
  const { run, snapshot, actor } = context;
  if (actor.pinned_version !== null) return undefined;
  const history = await context.history();
  const scope = Scope.of(run, snapshot, actor);
  const paths = new Set<string>();
  for (let later = version + 1; later <= files.version; later++)
    for (const path of history.pathsWrittenIn(later)) paths.add(path);
  return [...paths].flatMap((path) => scope.fromRoot(path) ?? []);
}
