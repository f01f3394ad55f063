import { Bus } from '@convoke/bus';
import {
  Problem,
  SYSTEM,
  type DefinitionChange,
  type Skill,
  type SkillNeed,
  type SkillOrder,
  type Team,
} from '@convoke/contracts';
import { Secrets } from '@convoke/platform';
import { appliedTeams, INSTALL_PATIENCE_MS, listOf, teamDefinition } from '@convoke/state';
import { Injectable } from '@nestjs/common';
import { sealChannel } from '../channels/channels';

const mapValues = <T>(record: Record<string, T>, change: (value: T) => T) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));

/** The way in for definitions. No credential gets past it unencrypted. */
@Injectable()
export class Teams {
  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
  ) {}

  sealed(team: Team): Team {
    const seal = (value: string) => this.secrets.seal(value);
    const sealAll = (values?: Record<string, string>) => values && mapValues(values, seal);
    const sealed = structuredClone(team);
    for (const each of [
      ...Object.values(sealed.models.providers),
      ...(sealed.web.search ? [sealed.web.search] : []),
    ]) {
      each.base_url = this.sealAddress(each.base_url);
      each.api_key &&= seal(each.api_key);
    }
    for (const each of [...Object.values(sealed.models.providers), ...sealed.mcp_servers])
      each.headers = sealAll(each.headers);
    for (const each of sealed.mcp_servers)
      Object.assign(each, { url: this.sealAddress(each.url), env: sealAll(each.env) });
    if (sealed.repository) sealed.repository.url = this.sealAddress(sealed.repository.url);
    return {
      ...sealed,
      channels: sealed.channels.map((channel) => sealChannel(channel, this.secrets)),
      skills: sealed.skills.map((need) => this.sealNeed(need)),
    };
  }

  /** An address can hold a password or a key. */
  private sealAddress(address: string | undefined): string | undefined {
    return address && /:\/\/.*[@?]/.test(address) ? this.secrets.seal(address) : address;
  }

  private sealNeed({ source, ...need }: SkillNeed): SkillNeed {
    return {
      ...need,
      source: source && {
        ...source,
        url: this.sealAddress(source.url),
        token: source.token && this.secrets.seal(source.token),
      },
    };
  }

  async installSkill(by: string, order: SkillOrder): Promise<Skill> {
    const sealed = 'need' in order ? { need: this.sealNeed(order.need) } : order;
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

  apply(by: string, team: Team): Promise<void> {
    return this.change(by, { action: 'apply', team: this.sealed(team) });
  }

  remove(by: string, name: string): Promise<void> {
    return this.change(by, { action: 'delete', name });
  }

  async named(name: string, visible: (team: string) => boolean): Promise<Team> {
    const team = await this.bus.read.get(teamDefinition(name));
    if (team) return team;
    const known = (await appliedTeams(this.bus)).map((each) => each.name).filter(visible);
    throw new Problem(
      'not_found',
      `There is no team "${name}". ${known.length > 0 ? `Choose from: ${listOf(known, 20)}.` : 'Apply one with `convoke serve --team FILE`.'}`,
    );
  }
}
