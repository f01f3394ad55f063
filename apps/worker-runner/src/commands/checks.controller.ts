import { checkFiles, withinWorkingTime } from '@convoke/agent';
import { Bus } from '@convoke/bus';
import { clipMiddle, networkOf, type EventOf } from '@convoke/contracts';
import { actors, deliver } from '@convoke/domain/actors';
import { tasks } from '@convoke/domain/board';
import { agentIn, runs, snapshots, teamIn } from '@convoke/domain/runs';
import { runWorkspaces, Scope, Workspaces } from '@convoke/domain/workspaces';
import { Secrets } from '@convoke/platform';
import { Files } from '@convoke/workspace';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { whileRunLasts } from '../while-run-lasts';
import { Commands } from './commands';

/** The lead cuts it further. This only bounds what its inbox holds. */
const MAX_OUTPUT_CHARS = 20_000;

/** Runs the checks of leads, whose own service runs no command. A check changes nothing, so it can be run twice. */
@Controller()
export class ChecksController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly commands: Commands,
    private readonly secrets: Secrets,
  ) {}

  @EventPattern('check.requested')
  async requested(event: EventOf<'check.requested'>) {
    const { bus, workspaces } = this;
    const { call_id, command, version } = event.data;
    const [run, snapshot, actor, workspace, history] = await Promise.all([
      bus.read.get(runs(event.run)),
      bus.read.get(snapshots(event.run)),
      bus.read.get(actors(event.run, event.data.actor)),
      bus.read.get(runWorkspaces(event.run)),
      workspaces.open(event.run),
    ]);
    if (!run || !snapshot || !actor || !workspace) throw new Error(`There is no run ${event.run}`);
    this.secrets.learn(snapshot);
    const team = teamIn(snapshot, actor.team);
    const task = actor.task ? await bus.read.get(tasks(run.id, actor.task)) : undefined;
    const scope = Scope.of(run, snapshot, actor);
    const files = new Files({
      tree: scope.view(history.at(version)),
      version,
      store: workspaces.blobs,
      prefix: workspace.prefix,
      maxFileBytes: 0,
    });

    await whileRunLasts(bus, run.id, async (signal) => {
      const startMs = Date.now();
      const network = networkOf(agentIn(team, actor.agent).network);
      const circumstances = { run, team, network, skills: actor.skills };
      const context = { bus, run, actor, scope, history: () => Promise.resolve(history) };
      const checked = await withinWorkingTime(bus, { event, run, actor }, (outOfTime) =>
        checkFiles(context, task, files, (copy) =>
          this.commands.check(command, copy, {
            ...circumstances,
            signal: AbortSignal.any([signal, outOfTime]),
          }),
        ),
      );
      if (!checked) return;
      const { passed, output } = checked;
      const shown = clipMiddle(this.secrets.redact(output), MAX_OUTPUT_CHARS);
      const result = { passed, output: shown, ms: Date.now() - startMs };
      await bus.handle(event, (change) =>
        deliver(change, actor, { type: 'check result', call_id, version, result }),
      );
    });
  }
}
