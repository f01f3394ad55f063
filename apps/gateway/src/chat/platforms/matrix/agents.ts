import { LRUCache } from 'lru-cache';
import { route, unlessRefused, type Homeserver } from './homeserver';
import type { OwnUsers } from './users';

const MAX_KNOWN_SEATS = 5000;

/** Gives agents users of their own through an application service, and brings them into rooms. */
export class Agents {
  private readonly seated = new LRUCache<string, true>({ max: MAX_KNOWN_SEATS });

  constructor(
    private readonly bot: Homeserver,
    private readonly service: Homeserver,
    private readonly own: OwnUsers,
  ) {}

  /** Returns the agent's user, or nothing if it may not be in the room. */
  async seat(agent: string, room: string): Promise<string | undefined> {
    const user = this.own.idOf(agent);
    if (this.seated.get(`${user} ${room}`)) return user;
    return this.enter(agent, user, room).then(
      () => (this.seated.set(`${user} ${room}`, true), user),
      unlessRefused(),
    );
  }

  /** Does something as the agent. Returns nothing if the room does not let it. */
  async act<T>(
    agent: string,
    room: string,
    work: (server: Homeserver) => Promise<T>,
  ): Promise<T | undefined> {
    const user = await this.seat(agent, room);
    if (!user) return undefined;
    const result = await work(this.service.as(user)).catch(unlessRefused('M_FORBIDDEN'));
    // It may have been removed from the room.
    if (result === undefined) this.seated.delete(`${user} ${room}`);
    return result;
  }

  private async enter(agent: string, user: string, room: string): Promise<void> {
    const username = this.own.localpartOf(agent);
    await this.service
      .request('POST', '/register', {
        body: { type: 'm.login.application_service', username, inhibit_login: true },
      })
      .catch(unlessRefused('M_USER_IN_USE'));
    const self = this.service.as(user);
    await self
      .request('PUT', route`/profile/${user}/displayname`, { body: { displayname: agent } })
      .catch(unlessRefused());
    // Joining comes first because it is harmless for a member, and invitations are tightly rationed.
    const join = () => self.request('POST', route`/rooms/${room}/join`, { body: {} });
    if (await join().catch(unlessRefused())) return;
    await this.bot.request('POST', route`/rooms/${room}/invite`, { body: { user_id: user } });
    await join();
  }
}
