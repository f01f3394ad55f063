import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, taskHasEnded, type Deleted, type Run } from '@convoke/contracts';
import { tasks } from '@convoke/domain/board';
import { ASKING, ASKING_IN_TROUBLE, catalogueOf, EVERYONE, indexOfFacet } from '@convoke/domain/lists';
import { idInMember, runs, snapshots } from '@convoke/domain/runs';

const PAGE = 200;
const LIVE_STATES = ['running', 'paused', ASKING, ASKING_IN_TROUBLE];

/** The runs in one index of a list, the latest first. */
export async function* runsInIndex(bus: Bus, index: string): AsyncGenerator<Run> {
  for (
    let page = await bus.read.index(index, PAGE);
    page.length > 0;
    page = await bus.read.index(index, PAGE, page.at(-1))
  )
    for (const run of await Promise.all(page.map((member) => bus.read.get(runs(idInMember(member))))))
      if (run) yield run;
}

/** A live run that is addressed to a team or a standalone agent, or else the tasks that the Manager's run has given it. */
export interface LiveWork {
  run: Run;
  tasks?: string[];
}

/** A run from a file has a definition of its own, and is no applied team's work. */
export async function liveWorkOf(bus: Bus, { team, uid, worker: agent }: Deleted): Promise<LiveWork[]> {
  if (team === MANAGER_TEAM && !agent) return [];
  const found = new Map<string, LiveWork>();
  for (const state of LIVE_STATES) {
    for await (const run of runsInIndex(
      bus,
      indexOfFacet(catalogueOf('runs', EVERYONE), JSON.stringify({ state })),
    )) {
      if (run.team !== team && run.team !== MANAGER_TEAM) continue;
      const snapshot = await bus.read.get(snapshots(run.id));
      if (!snapshot || snapshot.replay_of || (snapshot.from_file && run.team === team)) continue;
      if (!snapshot.teams.some((each) => each.name === team && each.uid === uid)) continue;
      if (agent ? run.agent === agent : run.team === team) found.set(run.id, { run });
      else {
        const own = (await bus.read.all(tasks, run.id)).filter(
          (task) =>
            task.team === team && (!agent || task.assigned_to === agent) && !taskHasEnded(task.status),
        );
        if (own.length > 0) found.set(run.id, { run, tasks: own.map(({ id }) => id) });
      }
    }
  }
  return [...found.values()];
}
