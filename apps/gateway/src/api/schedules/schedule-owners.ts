import { recordKind, type Bus } from '@convoke/bus';
import { principalSchema, Problem, SYSTEM, type Principal, type Schedule } from '@convoke/contracts';
import { refuseFormerAdmin } from '@convoke/domain/access';
import { currentId, nextIds } from '@convoke/domain/definitions';
import { z } from 'zod';

/** Who last saved a schedule, and the id that its team had then. */
const owners = (name: string) =>
  recordKind('schedule-owner', {
    owner: 'gateway',
    schema: () => z.object({ human: principalSchema, team_id: z.string().optional() }),
  })(SYSTEM, name.toLowerCase());

export async function ownSchedule(bus: Bus, human: Principal, { name, team }: Schedule): Promise<void> {
  const team_id = team && (await currentId(bus, team));
  await bus.transact(SYSTEM, (change) => change.put(owners(name), { human, team_id }));
}

/** A schedule acts for whoever saved it, and on the team that they meant. */
export async function refuseOrphan(bus: Bus, { name, team }: Schedule): Promise<void> {
  const owner = await bus.read.get(owners(name));
  if (owner) await refuseFormerAdmin(bus, owner.human);
  const successor = team && (await bus.read.get(nextIds(team)));
  if (successor && successor !== owner?.team_id)
    throw new Problem(
      'conflict',
      `Its team "${team}" has been deleted. Save the schedule again to give it to a new team of that name.`,
    );
}
