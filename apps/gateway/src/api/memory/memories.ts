import { Bus, type ListRef } from '@convoke/bus';
import {
  hasRole,
  leadOf,
  Problem,
  reaches,
  teamSchema,
  type MemoryEntry,
  type Principal,
  type Team,
} from '@convoke/contracts';
import { maySeeRun, ownsRun } from '@convoke/domain/access';
import { conversationKey, memoriesFor, memoryOf } from '@convoke/domain/conversations';
import { identified } from '@convoke/domain/definitions';
import { runs, runsIn } from '@convoke/domain/runs';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { refuseRun } from '../access/access';
import { validated } from '../http/bodies';
import { Teams } from '../teams/teams';

export const memoryQuerySchema = z.object({
  /** One of the caller's own, by its name. */
  conversation: z.string().min(1).max(500).optional(),
  /** Any that the caller may see. */
  conversation_id: z.string().min(1).max(100).optional(),
  /** With `lead`, for a team that is run from its file and never applied. */
  scope: teamSchema.shape.memory.unwrap().shape.scope.unwrap().optional(),
  lead: z.string().optional(),
});
export type MemoryQuery = z.infer<typeof memoryQuerySchema>;

/** One memory, as one caller has it. */
export interface OpenedMemory {
  /** Undefined if the team keeps none. */
  ref: ListRef<MemoryEntry> | undefined;
  scope: 'conversation' | 'team' | null;
  entries: MemoryEntry[];
  /** Why the caller may not change it. */
  refusal?: string;
}

/** Who may read and change which memory. */
@Injectable()
export class Memories {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
  ) {}

  async open(caller: Principal, name: string, query: MemoryQuery): Promise<OpenedMemory> {
    const { bus } = this;
    const { conversation, conversation_id, scope, lead } = query;
    const team = await identified(
      bus,
      scope && lead
        ? validated(teamSchema, { name, agents: [{ name: lead }], memory: { scope } })
        : await this.teams.named(name, (each) => reaches(caller, each)),
    );
    const isShared = team.memory?.scope === 'team';
    const opened = await (conversation_id && !isShared
      ? this.ofConversation(caller, team, conversation_id)
      : this.ofCaller(caller, team, conversation));
    return { ...opened, scope: team.memory?.enabled ? team.memory.scope : null };
  }

  private async ofCaller(caller: Principal, team: Team, conversation?: string) {
    const { bus } = this;
    const isShared = team.memory?.scope === 'team';
    if (team.memory?.scope === 'conversation' && !conversation)
      throw new Problem('invalid', `Team "${team.name}" remembers each conversation apart. Name one.`);
    const memory_key = await conversationKey(bus, caller, team, leadOf(team).name, conversation ?? '');
    const ref = memoryOf(team, memory_key);
    if (ref && caller.role === 'admin') return { ref, entries: await bus.read.items(ref) };
    return {
      ref,
      entries: await memoriesFor(bus, team, { requester: caller, memory_key }),
      refusal:
        ref && isShared ? "Only an administrator may change a team's shared memory." : refusalOfRole(caller),
    };
  }

  private async ofConversation(caller: Principal, team: Team, id: string) {
    const { bus } = this;
    const [latest] = await runsIn(bus, id, 1);
    if (!latest) throw new Problem('not_found', `There is no conversation "${id}".`);
    await refuseRun(bus, caller, latest, id);
    const ref = memoryOf(team, latest.memory_key);
    const entries = ref ? await bus.read.items(ref) : [];
    if (caller.role === 'admin' || ownsRun(caller, latest))
      return { ref, entries, refusal: refusalOfRole(caller) };
    // Its owner may have added to it from elsewhere, where the others in a group chat were not.
    const shown = await Promise.all(
      entries.map(async ({ run_id }) => {
        const run = await bus.read.get(runs(run_id));
        return run !== undefined && maySeeRun(bus, caller, run);
      }),
    );
    return {
      ref,
      entries: entries.filter((_, index) => shown[index]),
      refusal: "Only its owner or an administrator may change a conversation's memory.",
    };
  }
}

const refusalOfRole = (caller: Principal) =>
  hasRole(caller, 'operator') ? undefined : 'A viewer changes nothing.';
