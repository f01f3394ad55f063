import { Bus, recordKind } from '@convoke/bus';
import {
  AUTO_TEAM,
  CHANNEL_SECRETS,
  channelSchema,
  channelsOf,
  leadOf,
  MANAGER_TEAM,
  missingFields,
  Problem,
  SYSTEM,
  type Channel,
  type Team,
  type TeamChannel,
} from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { agentNamed, appliedTeams } from '@convoke/domain/definitions';
import { Secrets, Settings } from '@convoke/platform';
import { withChannelCredentials } from '@convoke/secrets';
import { channelsFromEnv } from '@convoke/teams';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Platform } from '../platform/platform';
import { PLATFORMS } from '../../platforms';

const MAX_OPEN_PLATFORMS = 500;

const ownChannels = recordKind('channel', { owner: 'gateway', schema: () => channelSchema });
const ownChannel = (name: string) => ownChannels(SYSTEM, name.toLowerCase());

export const sealChannel = <T extends TeamChannel>(channel: T, secrets: Secrets): T =>
  withChannelCredentials(channel, secrets.sealField);

/** The channels that were added through the API, and those of applied teams. */
@Injectable()
export class Channels {
  private readonly platforms = new LRUCache<string, Platform>({ max: MAX_OPEN_PLATFORMS });

  constructor(
    private readonly bus: Bus,
    private readonly secrets: Secrets,
    private readonly settings: Settings,
  ) {}

  async all(): Promise<(Channel & { from_team_file: boolean })[]> {
    const [own, teams] = await Promise.all([this.bus.read.all(ownChannels, SYSTEM), appliedTeams(this.bus)]);
    const all = [
      ...teams.flatMap(channelsOf).map((each) => ({ ...each, from_team_file: true })),
      ...own.map((each) => ({ ...rebound(each, teams), from_team_file: false })),
    ];
    // Two connections with one token would take each other's messages.
    const fromEnv = channelsOf({
      name: AUTO_TEAM,
      channels: this.settings.values.CONVOKE_PROFILE ? channelsFromEnv(this.settings.env) : [],
    })
      .filter(({ kind }) => !all.some((each) => each.enabled && each.kind === kind))
      .map((each) => ({ ...each, from_team_file: true }));
    return [...new Map([...fromEnv, ...all].map((each) => [each.name.toLowerCase(), each])).values()].sort(
      (a, b) => a.name.localeCompare(b.name),
    );
  }

  async named(name: string): Promise<Channel | undefined> {
    const own = await this.bus.read.get(ownChannel(name));
    if (own && !own.agent) return own;
    return (await this.all()).find((each) => each.name.toLowerCase() === name.toLowerCase());
  }

  /** A credential that is left out stays as it was. */
  async put(by: string, given: Channel): Promise<Channel> {
    const teams = await appliedTeams(this.bus);
    const owner = teams.find((team) =>
      channelsOf(team).some(({ name }) => name.toLowerCase() === given.name.toLowerCase()),
    );
    if (owner)
      throw new Problem(
        'conflict',
        `Channel "${given.name}" belongs to the file of team "${owner.name}". Change it there.`,
      );
    const binding = bindingOf(given, teams);
    if (given.team_room && !binding.team)
      throw new Problem('invalid', 'A channel with a team_room needs the team whose work it is to show.');
    return this.bus.transact(SYSTEM, async (change) => {
      const earlier = await change.get(ownChannel(given.name));
      // They do not follow the channel to another address, or changing that would be a way to read them.
      const kept =
        earlier?.kind === given.kind && earlier.base_url === given.base_url
          ? CHANNEL_SECRETS.map((field) => [field, earlier[field]] as const)
          : [];
      const channel = { ...Object.fromEntries(kept), ...sealChannel(given, this.secrets), ...binding };
      const missing = missingFields(channel);
      if (missing.length > 0)
        throw new Problem('invalid', `The ${channel.kind} channel needs ${missing.join(' and ')}.`);
      change.put(ownChannel(channel.name), channel);
      audit(change, by, earlier ? 'channel.update' : 'channel.create', channel.name, {
        kind: channel.kind,
        ...binding,
      });
      return channel;
    });
  }

  remove(by: string, name: string): Promise<void> {
    return this.bus.transact(SYSTEM, async (change) => {
      if (!(await change.get(ownChannel(name))))
        throw new Problem(
          'not_found',
          `No channel "${name}" was added through the API. One in a team file is removed there.`,
        );
      change.delete(ownChannel(name));
      audit(change, by, 'channel.delete', name);
    });
  }

  async platformOf(channel: Channel): Promise<Platform> {
    const resolved = { ...channel, allow_from: [] };
    for (const field of CHANNEL_SECRETS) resolved[field] &&= this.secrets.resolve(resolved[field]);
    const credentials = Object.fromEntries(CHANNEL_SECRETS.map((field) => [field, channel[field]]));
    for (const field of ['base_url', 'public_url'] as const)
      resolved[field] &&= this.secrets.resolve(resolved[field], credentials);
    resolved.app_id &&= this.secrets.reveal(resolved.app_id);
    const key = JSON.stringify(channelSchema.keyof().options.map((field) => resolved[field]));
    const platform = this.platforms.get(key) ?? (await PLATFORMS[channel.kind]())(resolved);
    this.platforms.set(key, platform);
    return platform;
  }

  /** The ids in `allow_from`. An entry can be `id|name`, and only the id counts, since a name can be taken by someone else. */
  listedIn({ allow_from }: Channel): string[] {
    const entries = allow_from.flatMap((entry) => this.secrets.reveal(entry).split(','));
    return [...new Set(entries.flatMap((each) => each.split('|')[0]?.trim() || []))];
  }
}

/** A standalone agent may have come to lead a team since the channel was bound to it. */
function rebound(channel: Channel, teams: Team[]): Channel {
  const led = teams.find((team) => channel.agent && leadOf(team).id && leadOf(team).name === channel.agent);
  return led ? { ...channel, team: led.name, agent: undefined } : channel;
}

/** An agent that leads a team stands for that team. */
export function bindingOf(
  { team, agent }: Pick<Channel, 'team' | 'agent'>,
  teams: Team[],
): Pick<Channel, 'team' | 'agent'> {
  if (agent) {
    const found = agentNamed(teams, agent, team);
    if (leadOf(found.team) === found.agent) return { team: found.team.name, agent: undefined };
    if (found.team.name === MANAGER_TEAM) return { team: undefined, agent: found.agent.name };

    throw new Problem(
      'invalid',
      `${agent} is a member of team "${found.team.name}", and gets work only from its lead. Address the team.`,
    );
  }
  const found = teams.find(({ name }) => name.toLowerCase() === team?.toLowerCase());
  if (!found && team?.toLowerCase() === AUTO_TEAM) return { team: AUTO_TEAM, agent: undefined };
  if (team && !found && team !== MANAGER_TEAM) throw new Problem('not_found', `There is no team "${team}".`);
  return { team: found?.name, agent: undefined };
}
