import { recordKind, type Change, type Stored } from '@convoke/bus';
import { z } from 'zod';

/** A spawned teammate. */
const teammateSchema = () =>
  z.object({
    name: z.string(),
    team: z.string(),
    /** The actor that spawned it. */
    lead: z.string(),
    prompt: z.string(),
    /** `removed` has no worktree any more. */
    status: z.enum(['starting', 'active', 'shut down', 'removed']),
    /** It takes one task at a time; the others wait in `queue`. */
    task: z.string().nullable(),
    queue: z.array(z.string()),
    /** Its latest actor, whose history the next one goes on with. */
    actor: z.string().nullable(),
    plan_required: z.boolean(),
    /** The task in which it resolves a conflict. */
    resolving: z.string().nullable(),
    /** How often a message has woken it. */
    wakes: z.number(),
  });
export type Teammate = Stored<typeof teammateSchema>;
const teammateRecords = recordKind('teammate', { owner: 'team-leader', schema: teammateSchema });
export const teammates = Object.assign((run: string, name = '') => teammateRecords(run, name.toLowerCase()), {
  kind: teammateRecords.kind,
});

export const saveTeammate = ({ change }: { change: Change }, teammate: Teammate): void =>
  change.put(teammates(change.space, teammate.name), teammate);
