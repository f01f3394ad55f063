import { Bus } from '@convoke/bus';
import { Problem, SYSTEM, type Provider, type Team } from '@convoke/contracts';
import { Secrets } from '@convoke/platform';
import { appliedTeams, listOf, teamDefinition } from '@convoke/state';
import { Injectable } from '@nestjs/common';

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
    const sealProvider = ({ api_key, headers, base_url, ...rest }: Provider): Provider => ({
      ...rest,
      // An address can hold a password or a key.
      base_url: base_url && /[@?]/.test(base_url) ? seal(base_url) : base_url,
      api_key: api_key && seal(api_key),
      headers: headers && mapValues(headers, seal),
    });
    return { ...team, models: { ...team.models, providers: mapValues(team.models.providers, sealProvider) } };
  }

  async apply(by: string, team: Team): Promise<void> {
    await this.bus.ask(SYSTEM, 'definition.change_requested', {
      by,
      change: { action: 'apply', team: this.sealed(team) },
    });
  }

  async remove(by: string, name: string): Promise<void> {
    await this.bus.ask(SYSTEM, 'definition.change_requested', { by, change: { action: 'delete', name } });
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
