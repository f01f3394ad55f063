import { CHANNEL_SECRETS, channelsOf, missingFields, Problem, type EditOf } from '@convoke/contracts';
import { bindingOf } from '../bindings';
import type { Draft } from '../draft';
import { etagOf, refuseStale } from '../etags';
import { isSameName, refuseOtherCase } from '../names';

/** A credential that is left out stays as it was. */
export function putChannel(draft: Draft, { channel: given, if_match }: EditOf<'put_channel'>): void {
  const { all, records } = draft;
  const earlier = records.channels.get(given.name.toLowerCase());
  const owner = all.find((team) => channelsOf(team).some(({ name }) => isSameName(name, given.name)));
  if (owner)
    throw new Problem(
      'conflict',
      `Channel "${given.name}" belongs to the file of team "${owner.name}". Change it there.`,
    );
  refuseStale(if_match, earlier && etagOf(earlier), `Channel "${given.name}"`);
  refuseOtherCase('channel', given.name, earlier);
  const binding = bindingOf(given, all);
  if (given.team_room && !binding.team)
    throw new Problem('invalid', 'A channel with a team_room needs the team whose work it is to show.');

  const channel = { ...given, ...binding };
  // They do not follow the channel to another address, or changing that would be a way to read them.
  if (earlier?.kind === given.kind && earlier.base_url === given.base_url)
    for (const field of CHANNEL_SECRETS) channel[field] ??= earlier[field];
  const missing = missingFields(channel);
  if (missing.length > 0)
    throw new Problem('invalid', `The ${channel.kind} channel needs ${missing.join(' and ')}.`);
  records.channels.set(given.name.toLowerCase(), channel);
}

export function deleteChannel({ records }: Draft, { name, if_match }: EditOf<'delete_channel'>): void {
  const earlier = records.channels.get(name.toLowerCase());
  if (!earlier)
    throw new Problem(
      'not_found',
      `No channel "${name}" was added through the API. One in a team file is removed there.`,
    );
  refuseStale(if_match, etagOf(earlier), `Channel "${name}"`);
  records.channels.delete(name.toLowerCase());
}

export function bindChannels(draft: Draft, { match, agent }: EditOf<'bind_channels'>): void {
  const matching = [...draft.records.channels].filter(([id, { kind }]) =>
    [id, kind].includes(match.toLowerCase()),
  );
  if (matching.length === 0)
    throw new Problem(
      'not_found',
      `There is no channel "${match}" to bind. Add it first, in the dashboard or with PUT /v1/channels/NAME.`,
    );
  for (const [id, channel] of matching) {
    Object.assign(channel, bindingOf({ agent }, draft.all));
    draft.boundChannels.add(id);
  }
}
