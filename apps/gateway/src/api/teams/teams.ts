import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Bus } from '@convoke/bus';
import {
  AUTO_TEAM,
  listOf,
  MANAGER_TEAM,
  Problem,
  SYSTEM,
  teamSchema,
  type DefinitionChange,
  type Skill,
  type SkillOrder,
  type Team,
} from '@convoke/contracts';
import {
  appliedTeams,
  defaultManager,
  hashOfTeam,
  INSTALL_PATIENCE_MS,
  teamDefinition,
} from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { withCredentials, withSkillCredentials } from '@convoke/secrets';
import { checkTeam, teamOfProfile } from '@convoke/teams';
import { Injectable } from '@nestjs/common';
import { validated } from '../http/bodies';
import { Organisation } from './organisation';

const MAX_EDIT_TRIES = 20;

/** The way in for definitions. No credential gets past it unencrypted. */
@Injectable()
export class Teams {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
  ) {}

  sealed(team: Team): Team {
    this.secrets.learn({ teams: [team] });
    return withCredentials(team, this.secrets.sealField);
  }

  async installSkill(by: string, order: SkillOrder): Promise<Skill> {
    const sealed =
      'need' in order ? { need: withSkillCredentials(order.need, this.secrets.sealField) } : order;
    const [skill] = await this.bus.ask<[Skill]>(
      SYSTEM,
      'skill.install_requested',
      { by, order: sealed },
      INSTALL_PATIENCE_MS,
    );
    return skill;
  }

  async change(by: string, change: DefinitionChange): Promise<void> {
    await this.bus.ask(SYSTEM, 'definition.change_requested', { by, change });
  }

  /** Applying the Manager's file keeps the standalone agents that were made through the API. */
  async apply(by: string, team: Team): Promise<void> {
    const action = (await this.bus.read.get(teamDefinition(team.name))) ? 'team.update' : 'team.create';
    await this.edit(by, action, team.name, (organisation) => organisation.apply(team));
  }

  async organisation(): Promise<Organisation> {
    return new Organisation(await appliedTeams(this.bus));
  }

  /** Runs `rule` on the definitions as they are, and stores all that it changes or nothing. It runs again if someone else was first. */
  async edit<T>(
    by: string,
    action: string,
    subject: string,
    rule: (organisation: Organisation) => T | Promise<T>,
  ): Promise<T> {
    for (let tries = 1; ; tries++) {
      const applied = await appliedTeams(this.bus);
      const organisation = new Organisation(applied);
      const result = await rule(organisation);
      const teams = this.changesBetween(applied, organisation).map(({ name, before, after }) => ({
        name,
        before: hashOfTeam(applied.find((each) => each.name === before?.name)),
        team: after ?? null,
      }));
      try {
        if (teams.length > 0) await this.change(by, { action: 'replace', teams, audit: { action, subject } });
        return result;
      } catch (error) {
        if (!(error instanceof Problem && error.kind === 'overloaded') || tries === MAX_EDIT_TRIES)
          throw error;
        await sleep(Math.random() * 20 * tries);
      }
    }
  }

  /** The teams that differ, checked and sealed. */
  changesBetween(applied: Team[], edited: Organisation): { name: string; before?: Team; after?: Team }[] {
    const earlier = new Organisation(applied);
    return [...new Set([...earlier.all, ...edited.all].map(({ name }) => name.toLowerCase()))].flatMap(
      (name) => {
        const [before, given] = [earlier.find(name), edited.find(name)];
        const after = given && this.sealed(validated(teamSchema, given));
        if (
          isDeepStrictEqual(
            JSON.parse(JSON.stringify(before ?? null)),
            JSON.parse(JSON.stringify(after ?? null)),
          )
        )
          return [];
        if (after) checkTeam(after, { modelOverridden: true });
        return [{ name, before, after }];
      },
    );
  }

  /** Whether a name means the built-in team whose members depend on the request. */
  async isAuto(name: string | undefined): Promise<boolean> {
    return name?.toLowerCase() === AUTO_TEAM && !(await this.bus.read.get(teamDefinition(AUTO_TEAM)));
  }

  async named(name: string, visible: (team: string) => boolean): Promise<Team> {
    const team =
      (await this.bus.read.get(teamDefinition(name))) ??
      (name === MANAGER_TEAM ? defaultManager() : undefined);
    if (team) return team;
    if (name.toLowerCase() === AUTO_TEAM) return teamOfProfile('assistant');
    const known = (await appliedTeams(this.bus)).map((each) => each.name).filter(visible);
    throw new Problem(
      'not_found',
      `There is no team "${name}". ${known.length > 0 ? `Choose from: ${listOf(known, 20)}.` : 'Apply one with `convoke serve --team FILE`.'}`,
    );
  }
}
