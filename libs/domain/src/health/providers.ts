import { Sightings, type Bus } from '@convoke/bus';
import type { TroubleKind } from '@convoke/contracts';
import { LRUCache } from 'lru-cache';

/** A process repeats what it has already said of a provider no more often, so a busy run pays nothing for it. */
const REPEAT_MS = 5000;
const MAX_REMEMBERED = 1000;

/** How a team's last call to a provider went. Two teams can mean different servers or keys by one name. */
export interface ProviderCall {
  team: string;
  team_uid?: string;
  provider: string;
  model: string;
  trouble?: { kind: TroubleKind; reason: string };
}

export const providerSightings = ({ redis, keys }: Bus) =>
  new Sightings<ProviderCall>(redis, keys.prefix, 'providers');

const lastSaid = new LRUCache<string, string>({ max: MAX_REMEMBERED, ttl: REPEAT_MS });

/** It neither waits nor fails: a run does not depend on it. */
export function noteProviderCall(bus: Bus, call: ProviderCall): void {
  const id = `${call.team} ${call.provider}`;
  const [key, state] = [`${bus.presence.instance} ${id}`, call.trouble?.kind ?? 'ok'];
  if (lastSaid.get(key) === state) return;
  lastSaid.set(key, state);
  providerSightings(bus)
    .note(id, call)
    .catch(() => {});
}
