import { Bus } from '@convoke/bus';
import {
  conversationChangesSchema,
  MANAGER_TEAM,
  oneLine,
  Problem,
  searchSchema,
  SYSTEM,
  type ConversationView,
  type Principal,
  type Run,
} from '@convoke/contracts';
import { maySeeRun, ownsRun } from '@convoke/domain/access';
import { deletions, latestRuns } from '@convoke/domain/conversations';
import { etagOf, refuseStale, teamLabel } from '@convoke/domain/definitions';
import { putTitle, titleIn, titleOf } from '@convoke/domain/lists';
import { runs, runsIn, viewOfRun } from '@convoke/domain/runs';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller, refuseRun } from '../access/access';
import { Conditional, IfMatch } from '../http/etags';
import { pageSchema, type Page } from '../http/paging';
import { pageOfConversations } from '../lists/pages';
import { titleFor } from '../lists/search';
import { announceChange } from '../live/announce';

const filterSchema = pageSchema.extend({
  ...searchSchema.shape,
  all: z.stringbool().default(false),
  id: z.string().max(100).optional(),
});
const DELETE_PATIENCE_MS = 120_000;

@Controller('v1/conversations')
export class ConversationsController {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
  ) {}

  @Get()
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Query({ schema: filterSchema }) { limit, cursor, ...filter }: z.infer<typeof filterSchema>,
  ) {
    const { items, next_cursor } = await pageOfConversations(this.bus, caller, filter, { limit, cursor });
    const views = items.map((run) => this.viewOf(caller, run));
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

  @Patch(':id')
  @Access('operator')
  @Conditional()
  async rename(
    @Caller() caller: Principal,
    @Param('id') id: string,
    @Body({ schema: conversationChangesSchema }) { title }: z.infer<typeof conversationChangesSchema>,
    @IfMatch() ifMatch?: string,
  ) {
    const run = await this.latestIn(id);
    await refuseRun(this.bus, caller, run, id);
    if (!ownsRun(caller, run)) throw new Problem('forbidden', 'Only its owner may rename a conversation.');
    const text = oneLine(this.secrets.redact(title), 200);
    await this.bus.transact(id, async (change) => {
      const [latestId, deleting] = await Promise.all([change.get(latestRuns(id)), change.get(deletions(id))]);
      const latest = latestId && !deleting ? await change.peek(runs(latestId)) : undefined;
      if (!latest) throw new Problem('not_found', `There is no conversation "${id}".`);
      const before = await titleIn(change, latest);
      // A request that is sent again finds its own title there.
      if (before.text !== text) refuseStale(ifMatch, etagOf(before.text), "The conversation's title");
      putTitle(change, latest, { ...before, text });
    });
    await announceChange(this.bus);
    return this.viewOf(caller, await this.latestIn(id));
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

  private async viewOf(caller: Principal, latest: Run): Promise<ConversationView> {
    const title = await titleFor(this.bus, caller, latest, await titleOf(this.bus.read, latest));
    return {
      id: latest.conversation_key,
      name: latest.conversation,
      title,
      team: latest.team === MANAGER_TEAM ? null : await teamLabel(this.bus, latest),
      agent: latest.agent,
      requested_by: latest.requester.name,
      latest_run: latest.id,
      latest_task: oneLine(latest.task, 200),
      updated_at: latest.created_at,
      etag: etagOf(title),
    };
  }

  private async latestIn(id: string): Promise<Run> {
    const [run] = await runsIn(this.bus, id, 1);
    if (!run) throw new Problem('not_found', `There is no conversation "${id}".`);
    return run;
  }
}
