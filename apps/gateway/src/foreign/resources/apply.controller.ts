import { CHAT_KINDS, listOf, Problem, type Applied, type Principal } from '@convoke/contracts';
import { assertWithinLimits, differenceOf } from '@convoke/teams';
import { Body, Controller, HttpCode, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../../api/access/access';
import { Humans } from '../../api/access/humans';
import { warningsOnReach } from '../../api/access/reach-names';
import { validated } from '../../api/http/bodies';
import { Teams } from '../../api/teams/teams';
import { applyAgentTeams, isAgentTeamsResource } from './agentteams';
import { Plan } from './plan';

const bodySchema = z.strictObject({ documents: z.array(z.record(z.string(), z.unknown())).min(1).max(1000) });
const optionsSchema = z.object({
  dry_run: z.stringbool().default(false),
  delete: z.stringbool().default(false),
});
const bindingsSchema = z.object({
  bindings: z
    .array(z.strictObject({ agentId: z.string(), match: z.looseObject({ channel: z.string() }) }))
    .max(1000),
});

/** Translates every kind of document into changes of the one model. If any is wrong, none is stored. */
@Controller('v1/apply')
export class ApplyController {
  constructor(
    private readonly teams: Teams,
    private readonly humans: Humans,
  ) {}

  @Post()
  @Access('admin')
  @HttpCode(200)
  async apply(
    @Caller() caller: Principal,
    @Query({ schema: optionsSchema }) options: z.infer<typeof optionsSchema>,
    @Body({ schema: bodySchema }) { documents }: z.infer<typeof bodySchema>,
  ): Promise<Applied> {
    assertWithinLimits(documents);
    const plan = new Plan(options.delete, await this.humans.list(), this.teams.sealField);
    const numbered = [...documents.entries()];
    // What depends on another document follows it, and so is deleted before it.
    for (const [index, document] of options.delete ? numbered.toReversed() : numbered) {
      plan.source = documents.length > 1 ? `Document ${index + 1}` : undefined;
      await translate(this.teams, plan, document).catch((error: unknown) => {
        throw error instanceof Problem && plan.source
          ? new Problem(error.kind, `${plan.source}: ${error.message}`)
          : error;
      });
    }
    const { changes, warnings, dependents } = await this.teams.change(caller.name, {
      action: 'edit',
      edits: plan.edits,
      audit: {
        action: options.delete ? 'resources.delete' : 'resources.apply',
        subject: `${documents.length} documents`,
      },
      report: true,
      dry_run: options.dry_run,
    });

    for (const [name, { before, after }] of plan.humans) {
      const change = differenceOf('human', name, before, after);
      changes.push(change);
      if (options.dry_run || change.action === 'unchanged') continue;
      // Resources are applied file by file, and its team may be in the next.
      const unknown = after ? warningsOnReach(after.reach, await this.teams.definitions()) : [];
      warnings.push(...unknown.map((each) => `human "${name}": ${each}`));
      if (!after) await this.humans.remove(caller, name);
      else if (before) await this.humans.update(caller, name, { reach: after.reach });
      else change.token = (await this.humans.create(caller, after)).token;
    }
    return { changes, warnings: [...new Set([...plan.warnings, ...warnings])], dependents };
  }
}

async function translate(teams: Teams, plan: Plan, document: Record<string, unknown>): Promise<void> {
  if (isAgentTeamsResource(document)) return applyAgentTeams(plan, document);
  if ('bindings' in document) {
    const { bindings } = validated(bindingsSchema, document);
    const narrowed = bindings.flatMap(({ match: { channel, ...rest } }) => Object.keys(rest));
    // Ignoring one would give a binding that is meant for one chat the whole channel.
    if (narrowed.length > 0)
      throw new Problem(
        'invalid',
        `A binding matches a whole channel, so it cannot have match.${narrowed[0]}.`,
      );
    const ignored = Object.keys(document).filter((key) => key !== 'bindings');
    if (ignored.length > 0)
      plan.warn(
        `Beside bindings, these fields mean nothing in Convoke, and are ignored: ${listOf(ignored, 30)}.`,
      );
    const keyOf = ({ match }: (typeof bindings)[number]) => match.channel.toLowerCase();
    const rival = bindings.find((one) =>
      bindings.some((other) => keyOf(one) === keyOf(other) && one.agentId !== other.agentId),
    );
    if (rival)
      throw new Problem(
        'invalid',
        `Two bindings give "${rival.match.channel}" to different agents. Keep one.`,
      );
    // A binding for one channel wins over that for its kind.
    const isKind = (binding: (typeof bindings)[number]) =>
      Number(CHAT_KINDS.some((kind) => kind === keyOf(binding)));
    return bindings
      .toSorted((a, b) => isKind(b) - isKind(a))
      .forEach(({ agentId, match }) =>
        plan.add({ edit: 'bind_channels', match: match.channel, agent: plan.deleting ? undefined : agentId }),
      );
  }
  const { team, warnings } = await teams.parse(document, plan.deleting);
  warnings.forEach((warning) => plan.warn(warning));
  plan.add(plan.deleting ? { edit: 'delete_team', team: team.name } : teams.applying(team));
}
