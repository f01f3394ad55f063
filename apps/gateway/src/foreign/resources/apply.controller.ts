import { listOf, Problem, type Applied, type Principal, type Team } from '@convoke/contracts';
import { assertWithinLimits, parseTeam, withoutDefaults } from '@convoke/teams';
import { sha256 } from '@convoke/workspace';
import { Body, Controller, HttpCode, Post, Query } from '@nestjs/common';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { z } from 'zod';
import { Access, Caller } from '../../api/access/access';
import { Humans } from '../../api/access/humans';
import { Channels } from '../../chat/core/channels/channels';
import { validated } from '../../api/http/bodies';
import { holdsCredential, withKeptCredentials } from '../../api/teams/credentials';
import { Organisation } from '../../api/teams/organisation';
import { Teams } from '../../api/teams/teams';
import { applyAgentTeams, isAgentTeamsResource } from './agentteams';
import { Plan } from './plan';

const DIFF_TIMEOUT_MS = 1000;
const bodySchema = z.strictObject({ documents: z.array(z.record(z.string(), z.unknown())).min(1).max(1000) });
const optionsSchema = z.object({
  dry_run: z.stringbool().default(false),
  delete: z.stringbool().default(false),
});
const bindingsSchema = z.object({
  bindings: z
    .array(z.object({ agentId: z.string(), match: z.looseObject({ channel: z.string() }) }))
    .max(1000),
});

/** Translates every kind of document into changes of the one model. If any is wrong, none is stored. */
@Controller('v1/apply')
export class ApplyController {
  constructor(
    private readonly teams: Teams,
    private readonly humans: Humans,
    private readonly channels: Channels,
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
    const [humans, channels] = await Promise.all([this.humans.list(), this.channels.all()]);
    const draw = async (organisation: Organisation) => {
      const before = structuredClone(organisation.all);
      const plan = new Plan(organisation, options.delete, humans, channels);
      const numbered = [...documents.entries()];
      // What depends on another document follows it, and so is deleted before it.
      for (const [index, document] of options.delete ? numbered.toReversed() : numbered) {
        await translate(plan, document).catch((error: unknown) => {
          throw error instanceof Problem && documents.length > 1
            ? new Problem(error.kind, `Document ${index + 1}: ${error.message}`)
            : error;
        });
      }
      return { plan, teams: this.teams.changesBetween(before, organisation) };
    };
    const subject = `${documents.length} documents`;
    const { plan, teams } = await (options.dry_run
      ? draw(await this.teams.organisation())
      : this.teams.edit(caller.name, options.delete ? 'resources.delete' : 'resources.apply', subject, draw));

    const shown = (team?: Team) => team && withoutDefaults(this.teams.sealed(team));
    const changes = teams.map(({ name, before, after }) =>
      changeOf('team', (after ?? before)?.name ?? name, shown(before), shown(after)),
    );
    for (const [name, { before, after }] of plan.humans) {
      const change = changeOf('human', name, before, after);
      changes.push(change);
      if (options.dry_run || change.action === 'unchanged') continue;
      if (!after) await this.humans.remove(caller, name);
      else if (before) await this.humans.update(caller, name, { reach: after.reach });
      else change.token = (await this.humans.create(caller, after)).token;
    }
    for (const [name, { before, after }] of plan.bindings) {
      changes.push(
        changeOf(
          'channel',
          name,
          { team: before.team, agent: before.agent },
          { team: after.team, agent: after.agent },
        ),
      );
      if (!options.dry_run && changes.at(-1)?.action !== 'unchanged')
        await this.channels.put(caller.name, after);
    }
    return { changes, warnings: plan.warnings };
  }
}

async function translate(plan: Plan, document: Record<string, unknown>): Promise<void> {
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
    return bindings.forEach(({ agentId, match }) =>
      plan.bind(match.channel, plan.deleting ? undefined : agentId),
    );
  }
  const { team, warnings } = parseTeam(document, { modelOverridden: plan.deleting || 'id' in document });
  warnings.forEach((warning) => plan.warn(warning));
  if (plan.deleting) plan.organisation.removeTeam(team.name);
  else plan.organisation.apply(withKeptCredentials(team, plan.organisation.find(team.name)) as Team);
}

function changeOf(kind: string, name: string, before: unknown, after: unknown): Applied['changes'][number] {
  // A changed credential shows as a changed line, and no more.
  const masked = (key: string, value: unknown) =>
    typeof value === 'string' && holdsCredential(key, value)
      ? `(secret ${sha256(value).slice(0, 4)})`
      : value;
  const [from = '', to = ''] = [before, after].map((each) =>
    each ? stringify(JSON.parse(JSON.stringify(each, masked))) : '',
  );
  const hunks = structuredPatch('', '', from, to, '', '', { context: 2, timeout: DIFF_TIMEOUT_MS })?.hunks;
  const diff = hunks?.map(({ lines }) => lines.join('\n')).join('\n…\n') ?? '(too much has changed to show)';
  return {
    kind,
    name,
    action: !before ? 'created' : !after ? 'deleted' : from === to ? 'unchanged' : 'changed',
    diff,
  };
}
