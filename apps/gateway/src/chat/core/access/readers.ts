import { Bus, recordKind } from '@convoke/bus';
import { SYSTEM, type Principal } from '@convoke/contracts';
import { asOfNow, groupsOf, isAddedHuman } from '@convoke/domain/access';
import { personId } from '@convoke/domain/definitions';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Humans } from '../../../api/access/humans';

/** A person is known to be in this many group chats and threads: those in which they wrote last. */
const MAX_GROUPS = 50;

/** Who last wrote in a direct chat. `person` is null for someone who is no human of ours. */
const readers = recordKind('reader', {
  owner: 'gateway',
  schema: () => z.object({ identity: z.string(), person: z.string().nullable() }),
});
/** Where a human last wrote to a bot alone. Approvals that name them go there. */
export const directChats = (human: Principal) =>
  recordKind('direct-chat', { owner: 'gateway', schema: () => z.string() })(
    SYSTEM,
    personId(human).toLowerCase(),
  );

/** Who reads each chat, so that nothing is sent to one on behalf of someone who has lost access. */
@Injectable()
export class Readers {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
  ) {}

  async noteDirect(chat: string, identity: string, known: Principal | undefined): Promise<void> {
    const { bus } = this;
    const person = known ? personId(known) : null;
    if ((await bus.read.get(readers(chat)))?.person !== person)
      await bus.transact(chat, (change) => change.put(readers(chat), { identity, person }));
    if (known && (await bus.read.get(directChats(known))) !== chat)
      await bus.transact(SYSTEM, (change) => change.put(directChats(known), chat));
  }

  noteInGroup(chat: string, human: Principal): Promise<void> {
    return this.bus.transact(
      SYSTEM,
      async (change) => {
        const { [chat]: earlier, ...others } = (await change.get(groupsOf(human))) ?? {};
        const kept = Object.entries(others).slice(1 - MAX_GROUPS);
        change.put(groupsOf(human), Object.fromEntries([...kept, [chat, change.nowIso]]));
      },
      // With no operation it signals no change, so no open stream is checked for each word in a group.
      { operation: null },
    );
  }

  /** Whether this is the direct chat of a human who has since been revoked, removed or parted from its identity. */
  async hasLostAccess(chat: string): Promise<boolean> {
    const reader = await this.bus.read.get(readers(chat));
    if (!reader?.person) return false;
    const now = await this.humans.withIdentity(reader.identity);
    return !now || now === 'revoked' || personId(now) !== reader.person;
  }

  /** Someone as they are now, if they still have access and this direct chat is still theirs. */
  async stillReading(chat: string, human: Principal): Promise<Principal | undefined> {
    if (!isAddedHuman(human)) return human;
    const reader = await this.bus.read.get(readers(chat));
    if (reader && (reader.person !== personId(human) || (await this.hasLostAccess(chat)))) return undefined;
    return asOfNow(this.bus, human);
  }
}
