import { ChannelType, type API } from '@discordjs/core';
import { DiscordAPIError } from '@discordjs/rest';
import { LRUCache } from 'lru-cache';

const MAX_KNOWN_CHANNELS = 10_000;

/** The other kinds of channel have a parent too, which is their category. */
const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];

/** A message does not say that its channel is a thread, so Discord is asked, once for each channel. */
export function parentFinder(api: API): (channel: string) => Promise<string | undefined> {
  const known = new LRUCache<string, { parent?: string }>({ max: MAX_KNOWN_CHANNELS });

  async function ask(id: string): Promise<{ parent?: string }> {
    try {
      const channel = await api.channels.get(id);
      const isThread = THREADS.includes(channel.type) && 'parent_id' in channel;
      return { parent: (isThread && channel.parent_id) || undefined };
    } catch (error) {
      // A channel that is deleted or hidden by now would otherwise hold up every later message for ever.
      if (error instanceof DiscordAPIError && [403, 404].includes(error.status)) return {};
      throw error;
    }
  }

  return async (id) => {
    const found = known.get(id) ?? (await ask(id));
    known.set(id, found);
    return found.parent;
  };
}
