import { randomBytes } from 'node:crypto';
import { Bus, recordKind, type Stored } from '@convoke/bus';
import { Problem, SYSTEM, type Principal, type Role } from '@convoke/contracts';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Humans, type HumanView } from '../../../api/access/humans';
import { Channels } from '../channels/channels';
import { reachOf } from './admission';
import { post } from '../chats/chat';

const CODE_MS = 3_600_000;
const MAX_PENDING = 50;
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
const unexpired = (all: Pairing[] = []) =>
  all.filter(({ expires_at }) => expires_at > new Date().toISOString());

/** A stranger is given a code, and is let in when an administrator approves it. */
@Injectable()
export class Pairings {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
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
      const earlier = all.find(
        ({ identity, channel }) => identity === request.identity && channel === request.channel,
      );
      if (earlier || all.length >= MAX_PENDING) return earlier?.code;
      change.put(pendingPairings(SYSTEM), [
        ...all,
        { ...request, code, expires_at: new Date(change.now + CODE_MS).toISOString() },
      ]);
      return code;
    });
  }

  /** Adds the identity to a human. A new one reaches only what the channel is bound to. */
  async approve(
    by: Principal,
    code: string,
    { human: name, role }: { human?: string; role: Role },
  ): Promise<HumanView> {
    const pairing = (await this.pending()).find((each) => each.code === code.trim().toUpperCase());
    const channel = pairing && (await this.channels.named(pairing.channel));
    if (!pairing || !channel)
      throw new Problem(
        'not_found',
        `No pairing waits under "${code}". A code lasts an hour; writing to the bot gives a new one.`,
      );
    const { identity } = pairing;
    const known = (await this.humans.list()).find((each) => each.name.toLowerCase() === name?.toLowerCase());
    const fresh = {
      name: name ?? identity.replace(/[^\w.@-]/g, '-').slice(0, 64),
      role,
      reach: reachOf(channel),
      identities: [identity],
    };
    const human = known
      ? await this.humans.update(by, known.name, { identities: [...known.identities, identity] })
      : await this.humans.add(by, fresh, null);
    await this.bus.transact(SYSTEM, async (change) =>
      change.put(
        pendingPairings(SYSTEM),
        unexpired(await change.get(pendingPairings(SYSTEM))).filter((each) => each.code !== pairing.code),
      ),
    );
    await this.bus.transact(pairing.chat, (change) =>
      post(change, 'You are in. Send me your request, or /help.'),
    );
    return human;
  }
}
