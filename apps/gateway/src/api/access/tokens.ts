import { randomBytes } from 'node:crypto';
import { Bus } from '@convoke/bus';
import { SYSTEM, type Principal, type TokenView } from '@convoke/contracts';
import { audit, humans } from '@convoke/domain/access';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { changedHuman, replaceHuman, requireHuman } from './human-records';
import { LastUse } from './last-use';

const TOKEN_BYTES = 32;
const REMEMBER_USE_MS = 365 * 86_400_000;

export const newToken = (): string => `cvh_${randomBytes(TOKEN_BYTES).toString('base64url')}`;

const idOf = (hash: string) => `token-${sha256(hash).slice(0, 24)}`;

/** The tokens that humans hold, one each at most. */
@Injectable()
export class Tokens {
  private readonly lastUse = new LastUse();

  constructor(private readonly bus: Bus) {}

  noteUse(hash: string): Promise<void> {
    return this.lastUse.note(hash, () =>
      this.bus.redis.set(this.keyOfUse(hash), new Date().toISOString(), 'PX', REMEMBER_USE_MS),
    );
  }

  async list(): Promise<TokenView[]> {
    const all = (await this.bus.read.all(humans, SYSTEM)).sort((a, b) => a.name.localeCompare(b.name));
    const views = all.map(async ({ name, token_sha256: hash, token_issued_at: issued_at = null }) =>
      hash
        ? {
            id: idOf(hash),
            human: name,
            issued_at,
            last_used_at: await this.bus.redis.get(this.keyOfUse(hash)),
          }
        : [],
    );
    return (await Promise.all(views)).flat();
  }

  /** Its sessions end with it, and its holder's other ways in stay. One that has ended already is no fault. */
  end(by: Principal, id: string): Promise<void> {
    const isIt = ({ token_sha256: hash }: { token_sha256: string | null }) => hash && idOf(hash) === id;
    return this.bus.transact(SYSTEM, async (change) => {
      const seen = (await change.peekAll(humans)).find(isIt);
      const human = seen && (await requireHuman(change, seen.name));
      if (!human || !isIt(human)) return;
      const after = { ...human, token_sha256: null, revoked: false };
      audit(change, by.name, 'token.end', human.name, {}, changedHuman(human.name, human, after));
      await replaceHuman(change, human, after);
    });
  }

  private keyOfUse(hash: string): string {
    return this.bus.keys.records(`used-${idOf(hash)}`);
  }
}
