import { Bus } from '@convoke/bus';
import {
  MANAGER_TEAM,
  reaches,
  skillPinSchema,
  SYSTEM,
  type Dependent,
  type Principal,
  type SkillChange,
  type SkillVersionView,
} from '@convoke/contracts';
import { etagOfSkill, installedSkills, isSameName, versionsNamed } from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { bundledSkills, chosenVersion, describeSkill, isOutside, newestFirst } from '@convoke/skills';
import { Body, Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { Teams } from '../teams/teams';
import { usesOf, type SkillUse } from './skill-uses';

/** Exact, and no range: a deletion must not guess. */
const whichSchema = skillPinSchema.partial().loose();
type Which = z.infer<typeof whichSchema>;

function outcomeOf({ skill, needs }: SkillUse, isBundled: boolean): string {
  if (skill) return `gets version ${skill.version} instead`;
  if (needs.some(({ source }) => isOutside(source))) return 'fetches it from its source again';
  return isBundled
    ? 'gets the bundled one again'
    : 'cannot run until the skill is installed again, or taken from it';
}

@Controller('v1/skills/:name')
export class SkillVersionsController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly secrets: Secrets,
  ) {}

  /** The newest first. */
  @Get('versions')
  @Access('viewer')
  @Tagged()
  async list(@Caller() caller: Principal, @Param('name') name: string) {
    const { teams, installed, versions } = await this.read(name);
    const uses = usesOf(name, teams, installed, this.secrets).filter(({ team, agent }) =>
      reaches(caller, team, team === MANAGER_TEAM ? agent : null),
    );
    const current = chosenVersion(versions);
    const views = newestFirst(versionsNamed(versions, name, null)).map((each): SkillVersionView => ({
      version: each.version,
      description: each.description,
      origins: each.origins,
      installed_at: each.installed_at,
      sha256: each.sha256,
      pinned: each.pinned ?? false,
      current: each === current,
      used_by: uses.filter(({ skill }) => skill === each).map(({ team, agent }) => ({ team, agent })),
    }));
    return { versions: views, etag: etagOfSkill(versions), next_cursor: null };
  }

  @Put('pin')
  @Access('admin')
  @Conditional()
  async pin(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: skillPinSchema }) { version }: z.infer<typeof skillPinSchema>,
    @IfMatch() if_match?: string,
  ) {
    await this.change(caller, { action: 'pin', name, version, if_match });
    return this.list(caller, name);
  }

  @Delete('pin')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  unpin(@Caller() caller: Principal, @Param('name') name: string, @IfMatch() if_match?: string) {
    return this.change(caller, { action: 'pin', name, version: null, if_match });
  }

  @Get('dependents')
  @Access('admin')
  async dependents(@Param('name') name: string, @Query({ schema: whichSchema }) { version }: Which) {
    const { teams, installed, versions } = await this.read(name);
    const gone = versionsNamed(versions, name, version ?? null);
    const before = usesOf(name, teams, installed, this.secrets);
    const left = installed.filter((each) => !gone.includes(each));
    const isBundled = (await bundledSkills()).some((each) => isSameName(describeSkill(each).name, name));
    const dependents = usesOf(name, teams, left, this.secrets).flatMap((use): Dependent[] => {
      const { team, agent } = use;
      const had = before.find((each) => each.team === team && each.agent === agent)?.skill;
      const label = team === MANAGER_TEAM ? agent : `${team}/${agent}`;
      return had && gone.includes(had)
        ? [{ kind: 'agent', name: label, outcome: outcomeOf(use, isBundled) }]
        : [];
    });
    return { dependents, next_cursor: null };
  }

  /** One version, or all. */
  @Delete()
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  remove(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Query({ schema: whichSchema }) { version }: Which,
    @IfMatch() if_match?: string,
  ) {
    return this.change(caller, { action: 'delete', name, version: version ?? null, if_match });
  }

  private async read(name: string) {
    const [{ all: teams }, installed] = await Promise.all([
      this.teams.definitions(),
      installedSkills(this.bus),
    ]);
    return { teams, installed, versions: installed.filter((each) => isSameName(each.name, name)) };
  }

  private change(caller: Principal, change: SkillChange): Promise<void> {
    return this.bus.ask(SYSTEM, 'skill.change_requested', { by: caller.name, change });
  }
}
