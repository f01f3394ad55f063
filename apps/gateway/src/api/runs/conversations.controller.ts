import { Bus } from '@convoke/bus';
import {
  MANAGER_TEAM,
  oneLine,
  Problem,
  SYSTEM,
  type ConversationView,
  type Principal,
  type Run,
} from '@convoke/contracts';
import { maySeeRun, ownsRun } from '@convoke/domain/access';
import { teamLabel } from '@convoke/domain/definitions';
import { runsIn, viewOfRun } from '@convoke/domain/runs';
import { Controller, Delete, Get, HttpCode, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller, refuseRun } from '../access/access';
import { pageSchema, type Page } from '../http/paging';
import { pageOfConversations } from '../lists/pages';

const filterSchema = pageSchema.extend({
  all: z.stringbool().default(false),
  team: z.string().max(100).optional(),
  id: z.string().max(100).optional(),
});
const DELETE_PATIENCE_MS = 120_000;

@Controller('v1/conversations')
export class ConversationsController {
  constructor(private readonly bus: Bus) {}

  @Get()
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Query({ schema: filterSchema }) { limit, cursor, ...filter }: z.infer<typeof filterSchema>,
  ) {
    const { items, next_cursor } = await pageOfConversations(this.bus, caller, filter, { limit, cursor });
    const views = items.map(async (run): Promise<ConversationView> => ({
      id: run.conversation_key,
      name: run.conversation,
      team: run.team === MANAGER_TEAM ? null : await teamLabel(this.bus, run),
      agent: run.agent,
      requested_by: run.requester.name,
      latest_run: run.id,
      latest_task: oneLine(run.task, 200),
      updated_at: run.created_at,
    }));
    return { conversations: await Promise.all(views), next_cursor };
  }

  /** The latest first. */
  @Get(':id/runs')
  @Access('viewer')
  async runs(
    @Caller() caller: Principal,
    @Param('id') id: string,
    @Query({ schema: pageSchema }) { limit, cursor }: Page,
  ) {
    await refuseRun(this.bus, caller, await this.latestIn(id), id);
    const found = await runsIn(this.bus, id, limit + 1, cursor || undefined);
    // A group sees the runs that were asked for in its chat, and not those that their owner added from elsewhere.
    const views = await Promise.all(
      found
        .slice(0, limit)
        .map(async (run) =>
          (await maySeeRun(this.bus, caller, run)) ? viewOfRun(this.bus, run.id) : undefined,
        ),
    );
    return {
      runs: views.filter(Boolean),
      next_cursor: found[limit]?.id ?? null,
    };
  }

  @Delete(':id')
  @Access('operator')
  @HttpCode(204)
  async remove(@Caller() caller: Principal, @Param('id') conversation: string) {
    const run = await this.latestIn(conversation);
    await refuseRun(this.bus, caller, run, conversation);
    if (!ownsRun(caller, run) && caller.role !== 'admin')
      throw new Problem('forbidden', 'Only its owner or an administrator may delete a conversation.');
    await this.bus.ask(
      SYSTEM,
      'conversation.delete_requested',
      { by: caller.name, conversation },
      DELETE_PATIENCE_MS,
    );
  }

  private async latestIn(id: string): Promise<Run> {
    const [run] = await runsIn(this.bus, id, 1);
    if (!run) throw new Problem('not_found', `There is no conversation "${id}".`);
    return run;
  }
}
