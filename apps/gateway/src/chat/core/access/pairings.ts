import { randomBytes } from 'node:crypto';
import { Bus, recordKind, type Change, type Stored } from '@convoke/bus';
import { Problem, SYSTEM, type HumanView, type Principal, type Role } from '@convoke/contracts';
import { audit, humanNamed } from '@convoke/domain/access';
import { isSameName } from '@convoke/domain/definitions';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { addHuman, editHuman, viewOfHuman } from '../../../api/access/human-records';
import { Channels } from '../channels/channels';
import { reachOf } from './admission';
import { post } from '../chats/chat';

const CODE_MS = 3_600_000;
const MAX_PENDING = 50;
const MAX_REFUSED = 500;
/** Without the letters and digits that look alike. */
const ALPHABET = 'ABCDEFGHJKLMNPQRSTUVWXYZ23456789';

const pairingSchema = () =>
  z.object({
    code: z.string(),
    channel: z.string(),
    identity: z.string(),
    /** What they call themselves, which proves nothing. */
    name: z.string(),
    chat: z.string(),
    expires_at: z.string(),
  });
export type Pairing = Stored<typeof pairingSchema>;
const pendingPairings = recordKind('pairings', { owner: 'gateway', schema: () => z.array(pairingSchema()) });
const refusedPairings = recordKind('refused-pairings', {
  owner: 'gateway',
  schema: () => z.array(pairingSchema()),
});

type Asker = Pick<Pairing, 'identity' | 'channel'>;
const isOf = (asker: Asker) => (each: Pairing) =>
  each.identity === asker.identity && each.channel === asker.channel;
const expiryOf = (change: Change) => new Date(change.now + CODE_MS).toISOString();
const unexpired = (all: Pairing[] = []) =>
  all.filter(({ expires_at }) => expires_at > new Date().toISOString());

/** A stranger is given a code, and is let in when an administrator approves it. */
@Injectable()
export class Pairings {
  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
  ) {}

  async pending(): Promise<Pairing[]> {
    return unexpired(await this.bus.read.get(pendingPairings(SYSTEM)));
  }

  /** Undefined if too many are waiting. */
  codeFor(request: Omit<Pairing, 'code' | 'expires_at'>): Promise<string | undefined> {
    const code = [...randomBytes(8)].map((byte) => ALPHABET[byte % ALPHABET.length]).join('');
    return this.bus.transact(SYSTEM, async (change) => {
      const all = unexpired(await change.get(pendingPairings(SYSTEM)));
      const earlier = all.find(isOf(request));
      if (earlier || all.length >= MAX_PENDING) return earlier?.code;
      change.put(pendingPairings(SYSTEM), [...all, { ...request, code, expires_at: expiryOf(change) }]);
      return code;
    });
  }

  /** Adds the identity to a human. A new one reaches only what the channel is bound to. */
  async approve(
    by: Principal,
    code: string,
    { human: name, role }: { human?: string; role: Role },
  ): Promise<HumanView> {
    const channels = await this.channels.all();
    const { chat, human } = await this.bus.transact(SYSTEM, async (change) => {
      const { identity, chat, channel: on } = await take(change, code);
      const channel = channels.find((each) => isSameName(each.name, on));
      if (!channel) throw new Problem('not_found', `The channel "${on}" no longer exists.`);
      const known = name === undefined ? undefined : await change.get(humanNamed(name));
      if (known && role === 'viewer' && known.role !== role)
        throw new Problem(
          'conflict',
          `${known.name} has the role ${known.role}, in chat too. Change that first, or give a new name.`,
          { field: 'human' },
        );
      const human = known
        ? await editHuman(change, by.name, known, {
            identities: [...new Set([...known.identities, identity])],
          })
        : await addHuman(change, by.name, {
            name: name ?? identity.replace(/[^\w.@-]/g, '-').slice(0, 64),
            role,
            reach: reachOf(channel),
            identities: [identity],
          });
      return { chat, human: viewOfHuman(human) };
    });
    const welcome =
      human.role === 'viewer'
        ? 'You are in, as a viewer, who cannot start or steer work. Send /help.'
        : 'You are in. Send me your request, or /help.';
    await this.bus.transact(chat, (change) => post(change, welcome));
    return human;
  }

  /** They are told, and get no new code for as long as one lasts. */
  async refuse(by: Principal, code: string): Promise<void> {
    const chat = await this.bus.transact(SYSTEM, async (change) => {
      const pairing = await take(change, code);
      const earlier = unexpired(await change.get(refusedPairings(SYSTEM))).slice(1 - MAX_REFUSED);
      change.put(refusedPairings(SYSTEM), [...earlier, { ...pairing, expires_at: expiryOf(change) }]);
      audit(change, by.name, 'pairing.refuse', pairing.identity, { channel: pairing.channel });
      return pairing.chat;
    });
    await this.bus.transact(chat, (change) => post(change, 'My administrator has refused your request.'));
  }

  async isRefused(request: Asker): Promise<boolean> {
    return unexpired(await this.bus.read.get(refusedPairings(SYSTEM))).some(isOf(request));
  }
}

/** Takes a pairing off the list, so that it is decided once. */
async function take(change: Change, code: string): Promise<Pairing> {
  const all = unexpired(await change.get(pendingPairings(SYSTEM)));
  const pairing = all.find((each) => each.code === code.trim().toUpperCase());
  if (!pairing)
    throw new Problem(
      'not_found',
      `No pairing waits under "${code}". A code lasts an hour; writing to the bot gives a new one.`,
    );
  change.put(
    pendingPairings(SYSTEM),
    all.filter((each) => each !== pairing),
  );
  return pairing;
}
